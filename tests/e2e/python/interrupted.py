"""Builds and drops frames as fast as it can, under a timer whose handler writes to a descriptor.

It exits while daemon threads are still making calls without the GIL."""
import os
import random
import signal
import sys
import threading
import time


class Node:
    def __init__(self, depth):
        self.children = list(map(Node, [depth - 1] * 2)) if depth else []

    def __iter__(self):
        yield self
        for child in self.children:
            yield from child


def dive(depth):
    """Deep enough that the interpreter maps and unmaps room for its frames."""
    return dive(depth - 1) + 1 if depth else 0


def churn():
    sum(1 for _ in Node(4))
    sorted(range(20), key=lambda number: -number)
    eval("(lambda: dive(300))()")


def linger():
    while True:
        os.stat(".")
        churn()


sink = os.open(os.devnull, os.O_WRONLY | os.O_NONBLOCK)
signal.set_wakeup_fd(sink)
signal.signal(signal.SIGALRM, lambda *_: None)
# One signal for each turn, at any point in it. A periodic timer could starve a slow machine.
turn_s = 0
end_s = time.process_time() + float(sys.argv[1])
while time.process_time() < end_s:
    signal.setitimer(signal.ITIMER_REAL, 1e-6 + random.random() * turn_s)
    start_s = time.thread_time()
    churn()
    turn_s = time.thread_time() - start_s
signal.setitimer(signal.ITIMER_REAL, 0)
if sys.version_info < (3, 11):
    # These crash on their own if a daemon thread's wait for the GIL times out just before the exit.
    sys.setswitchinterval(1000)
for _ in range(4):
    threading.Thread(target=linger, daemon=True).start()
for _ in range(10):
    os.stat(".")
    churn()
print("done")
