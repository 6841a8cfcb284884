"""script.py SCENE: threads in known places. It prints faulthandler's dump to the file `truth` on SIGUSR2."""
import asyncio
import concurrent.futures
import ctypes
import faulthandler
import itertools
import os
import queue
import signal
import sys
import threading
import time


def start(name, function, *arguments):
    threading.Thread(target=function, args=arguments, name=name, daemon=True).start()


class Order:
    def __init__(self):
        for _ in self.größe():
            pass

    def größe(self):
        time.sleep(3600)
        yield


def compare(a, b):
    Order()
    return 0


def sort_in_c():
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, kind(compare))


def descend(depth):
    if depth:
        return descend(depth - 1)
    return sorted([1], key=lambda _: Order())


def places():
    start("through-c", sort_in_c)
    start("a name that is longer than the kernel's", descend, 40)
    for thread in threading.enumerate()[1:2]:
        vars(thread)


def take_both(first, second, barrier):
    with first:
        barrier.wait()
        with second:
            pass


def deadlock():
    a, b, barrier = threading.Lock(), threading.RLock(), threading.Barrier(2)
    start("left", take_both, a, b, barrier)
    start("right", take_both, b, a, barrier)


def hog():
    sum(range(10**12))


def starve():
    while True:
        time.sleep(0.001)


def gil():
    for _ in range(3):
        start("starved", starve)
    start("hog", lambda: time.sleep(0.2) or hog())


def idle():
    global pool
    pool = concurrent.futures.ThreadPoolExecutor(3)
    list(pool.map(threading.Barrier.wait, [threading.Barrier(3)] * 3))
    start("loop", asyncio.new_event_loop().run_forever)
    start("consumer", lambda: queue.Queue().get())


def leaf_a(count):
    for _ in range(count):
        pass


def leaf_b(count):
    for _ in range(count):
        pass


def outer_a(count):
    leaf_a(count)


def outer_b(count):
    leaf_b(count)


def flip():
    while True:
        for count in (0, 10, 100, 3000):
            for _ in range(3000 // (count + 10) + 1):
                outer_a(count)
                outer_b(count)


def chains():
    start("flipper", flip)


def many():
    for _ in range(31):
        start("worker", descend, 5)
    start("flipper", flip)


def count_loops():
    file = os.open("loops", os.O_WRONLY | os.O_CREAT)
    for done in itertools.count():
        sum(number * number for number in range(2000))
        os.pwrite(file, b"%d\n" % done, 0)


def counted():
    for _ in range(31):
        start("worker", descend, 5)
    start("counter", count_loops)


ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER, to any
faulthandler.register(signal.SIGUSR2, open("truth", "w"))
globals()[sys.argv[1]]()
os.write(1, b"ready\n")
while True:
    time.sleep(3600)
