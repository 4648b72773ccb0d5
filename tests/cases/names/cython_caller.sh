#!/bin/bash
# about: Memory that a Cython function allocates counts for that function or for the script's line, and not for one of Cython's helpers.
# needs: cython3 /usr/bin/python3-config
. "${0%/*}/../case.sh"
cat >grid.pyx <<'PYX'
def make_cells(n):
    return bytearray(n)
def make_flags(n):
    return bytearray(n)
def load_data(n):
    return bytearray(n)
cdef class Board:
    def fill(self, n):
        return self.make_row(n)
    cdef make_row(self, n):
        return bytearray(n)
PYX
cython3 -3 grid.pyx || fail "cython3 failed"
cc -O2 -g -shared -fPIC -I"$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')" grid.c -o grid.so || fail "it does not build"
cat >model.py <<'PY'
import grid
def build():
    return grid.make_cells(50 << 20), grid.load_data(20 << 20), grid.Board().fill(5 << 20)
model = build()
PY
trace -- /usr/bin/python3 model.py
expect "$(report '.top.peak[:3][].function')" 'make_cells load_data Board.make_row'
