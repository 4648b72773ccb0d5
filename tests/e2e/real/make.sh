#!/bin/bash
# A tree of short-lived processes and a jobserver pipe.
# needs: make cc g++
set -eo pipefail
cat >a.cc <<'END'
#include <map>
#include <string>
int main() { std::map<int, std::string> m{{1, "a"}}; return m.size() - 1; }
END
echo 'int main(void) { return 0; }' >b.c
make -s -j2 -f /dev/null CXXFLAGS=-O2 a b
./a
./b
cksum a b
