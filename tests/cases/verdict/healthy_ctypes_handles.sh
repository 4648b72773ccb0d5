#!/bin/bash
# about: A live script keeps a C library's handles as Python integers, as ctypes returns them. It frees them all later.
# needs: python3
. "${0%/*}/../case.sh"
compile libdb.so -shared -fPIC <<'C'
#include <stdlib.h>
void *db_open(void) { return calloc(1, 200000); }
void db_close(void *db) { free(db); }
C
cat >app.py <<'PY'
import ctypes, os, time
db = ctypes.CDLL("./libdb.so")
db.db_open.restype = ctypes.c_void_p
db.db_close.argtypes = [ctypes.c_void_p]
handles = [db.db_open() for _ in range(40)]
with open("pid.new", "w") as file:
    file.write(str(os.getpid()))
os.rename("pid.new", "pid")
while os.path.exists("pid") and not os.path.exists("stop"):
    time.sleep(0.02)
for handle in handles:
    db.db_close(handle)
PY
"$libtrace" run --quiet -o whole.pftrace -- /usr/bin/python3 app.py &
await pid
"$libtrace" snapshot --leaks all "$(<pid)" -o t.pftrace >out 2>err
touch stop
wait
expect "$(report '.processes[0].heap.unreachable_bytes')" 0
