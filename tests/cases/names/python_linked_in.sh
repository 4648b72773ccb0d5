#!/bin/bash
# about: A program links libpython.a in the plain way, without -rdynamic. A note says why its script's lines are not named,
# even if it is stripped.
# needs: /usr/bin/python3-config
. "${0%/*}/../case.sh"
read -r archive headers < <(/usr/bin/python3 -c 'import sysconfig as s
print(s.get_config_var("LIBPL") + "/" + s.get_config_var("LIBRARY"), s.get_path("include"))')
compile game -no-pie -x none "$archive" -I"$headers" -lm -lz -lexpat <<'C'
#include <Python.h>
int main(void)
{
    Py_Initialize();
    int failed = PyRun_SimpleFileEx(fopen("level.py", "r"), "level.py", 1);
    return Py_FinalizeEx() || failed;
}
C
cat >level.py <<'PY'
def load_terrain():
    return bytearray(40 << 20)
terrain = load_terrain()
PY
for step in true strip; do
    $step game
    trace ./game
    expect "$(report '.notes[].message')" '*for game, the Python script*-rdynamic*'
done
trace /usr/bin/python3 -V
expect "$(report '.notes[].message')" '!(*Python*)'
