# jobs.py silent|capture|record|pool|browse: a peer that never answers, a wait for a child whose
# output nobody reads, a write to SQLite, an idle pool of processes, or keep-alive clients.
import multiprocessing, pathlib, signal, socket, sqlite3, subprocess, sys


def ready():
    print("ready", flush=True)


def silent():
    listener = socket.create_server(("127.0.0.1", 0))
    pathlib.Path("port").write_text(str(listener.getsockname()[1]))
    ready()
    connections = []
    while True:
        connections.append(listener.accept()[0])
        connections[-1].recv(65536)
        print("asked", flush=True)


def capture():
    child = subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE)
    ready()
    child.wait()
    print(len(child.stdout.read()))


def record():
    database = sqlite3.connect("orders.db", timeout=600)
    ready()
    with database:
        database.execute("INSERT INTO orders VALUES (2)")


def pool():
    with multiprocessing.Pool(3) as workers, socket.create_server(("127.0.0.1", 0)) as listener:
        workers.map(abs, range(30))
        ready()
        while True:
            with listener.accept()[0] as connection:
                connection.sendall(workers.apply(bytes.upper, [connection.recv(4096)]))


def browse():
    clients = [socket.socket(socket.AF_UNIX) for _ in range(40)]
    for client in clients:
        client.connect("nginx.socket")
        client.sendall(b"GET /health HTTP/1.1\r\nHost: shop\r\n\r\n")
        assert b" 200 " in client.recv(4096)
    ready()
    signal.pause()


globals()[sys.argv[1]]()
