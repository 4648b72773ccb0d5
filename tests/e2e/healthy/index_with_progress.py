"""A job that builds an index of a text, while another thread wakes to show its progress."""
import sys
import threading
import time

lines = {}


def show_progress():
    while True:
        time.sleep(0.01)
        print(len(lines), end="\r")


threading.Thread(target=show_progress, daemon=True).start()
# With the whole file read first, it never lets go of the GIL by itself.
with open(sys.argv[1]) as text:
    for number, line in enumerate(text.readlines() if sys.argv[2:] else text):
        for word in line.split():
            lines.setdefault(word, []).append(number)
