"""locks.py deadlock|server: two threads that each want the other's lock, or an idle web server."""
import http.server
import sys
import threading

both = threading.Barrier(2)


def move_goods(held, wanted):
    with held:
        both.wait()
        wanted.acquire()


if sys.argv[1] == "deadlock":
    pair = threading.Lock(), threading.Lock()
    threading.Thread(target=move_goods, args=pair).start()
    threading.Thread(target=move_goods, args=pair[::-1]).start()
    print("ready", flush=True)
else:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    print("ready", flush=True)
    server.serve_forever()
