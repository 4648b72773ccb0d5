#!/bin/bash
# about: A thread that answers requests waits for the interpreter's lock, which a computing thread holds.
. "${0%/*}/../case.sh"
cat >service.py <<'PY'
import threading, time
def crunch():
    total = 0
    while running:
        total += 1
def serve():
    for _ in range(300):
        time.sleep(0.0005)
running = True
threading.Thread(target=crunch).start()
serve()
running = False
PY
trace /usr/bin/python3 service.py
expect "$(report '.findings[0] | .kind, .function, .file')" 'contention crunch service.py'
expect "$(report '.locks[0].lock')" GIL
