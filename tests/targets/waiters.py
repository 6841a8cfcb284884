# waiters.py rest|compute|hold: threads that wait in the usual ways; or four that take turns at the
# GIL; or four that want it while the main thread sleeps with it.
import ctypes, os, select, sys, threading, time

libc = ctypes.PyDLL(None)  # Its calls keep the GIL.
PR_SET_NAME = 15


def start(name, work):
    named = threading.Event()

    def run():
        libc.prctl(PR_SET_NAME, name.encode())
        named.set()
        work()

    threading.Thread(target=run).start()
    named.wait()


def compute():
    while True:
        sum(range(100))


if sys.argv[1] == "rest":
    held = threading.Lock()
    held.acquire()
    start("acquirer", held.acquire)
    start("waiter", threading.Event().wait)
    start("sleeper", lambda: time.sleep(3600))
    start("poller", select.epoll().poll)
elif sys.argv[1] == "compute":
    for _ in range(4):
        start("computer", compute)
else:
    sys.setswitchinterval(1000)
    reader, writer = os.pipe()
    for _ in range(4):
        start("blocked", lambda: os.read(reader, 1))
    libc.write(writer, b"1234", 4)

libc.write(1, b"ready\n", 6)
(libc if sys.argv[1] == "hold" else time).sleep(3600)
