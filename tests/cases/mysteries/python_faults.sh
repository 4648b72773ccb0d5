#!/bin/bash
# about: Each kind of fault in a script is blamed on its line, and a leak in the user's own C on the C line.
. "${0%/*}/../case.sh"
compile own.so -shared -fPIC <<'C'
#include <stdlib.h>
void parse_name(void)
{
    char *volatile name = malloc(5000);
    name = NULL;
}
C
cp own.so bought.so && strip bought.so
cat >faults.py <<'PY'
import ctypes, os
def use_own():
    for _ in range(30): ctypes.CDLL("./own.so").parse_name()
def use_bought():
    for _ in range(20): ctypes.CDLL("./bought.so").parse_name()
def dribble():
    with open("log", "wb", buffering=0) as file:
        for _ in range(20000): file.write(b"x")
def forget():
    for _ in range(100): os.open("faults.py", os.O_RDONLY)
use_own(); use_bought(); dribble(); forget()
PY
trace --leaks all -- /usr/bin/python3 faults.py
expect "$(report '[.findings[] | "\(.kind):\(.function):\(.line)"] | sort[]')" \
    'fd-leak:forget:10 leak:parse_name:4 leak:use_bought:5 small-io:dribble:8'
expect "$(report '.findings[] | select(.function == "use_bought") | .message')" '*(via parse_name)*'
