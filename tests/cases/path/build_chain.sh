#!/bin/bash
# about: A parallel build ends when its longest chain does. Most of the time is in jobs that are not on it.
# needs: make
. "${0%/*}/../case.sh"
compile generate <<'C'
#include "tests/cases/compute.h"
int main(int count, char **words) { usleep(atoi(words[1]) * 1000); }
C
for name in translate assemble combine; do cp generate $name; done
cat >Makefile <<'M'
app: parser.o a.o b.o c.o d.o e.o f.o ; ./combine 50
parser.o: parser.c ; ./assemble 1000
parser.c: ; ./generate 2500
%.o: ; ./translate 1200
M
trace make -r -j8
expect "$(report '.critical_path.parts[0].program')" generate
expect "$(report '.programs | map({(.name): .critical_ns}) | add |
    .generate > 2300e6, .assemble > 900e6, .translate < 300e6')" 'true true true'
expect "$(report '(.critical_path.parts | map(.time_ns) | add) / .processes[0].duration_ns | . > 0.9 and . < 1.1' --top 100)" true
expect "$(sql "select p.name from slice s join process p on p.pid = extract_arg(s.arg_set_id, 'debug.pid')
    where s.category = 'path' group by 1 having sum(s.dur) > 900e6 and p.name in ('generate', 'assemble', 'translate')
    order by min(s.ts)")" 'generate;assemble'
expect "$(grep 'libtrace: path:' err)" '*generate*'
expect "$(report '.findings | length')" 0
