#!/bin/bash
# about: A static helper (as Go builds them) outlives `libtrace run`, and later runs a command. The trace stays that of the run.
# note: LD_PRELOAD is the control.
. "${0%/*}/../case.sh"
compile helper -static <<'C'
#include "tests/cases/case.h"
int main(void)
{
    if (fork())
        return 0;
    for (int i = 0; i < 6000 && access("go", F_OK); i++)
        usleep(10000);
    return system("true") || !fopen("finished", "w");
}
C
compile app <<'C'
#include "tests/cases/case.h"
NOINLINE static void lose(void) { for (int i = 0; i < 50; i++) sink = malloc(5000); sink = NULL; }
int main(void) { lose(); return system("./helper"); }
C
blame='[.findings[] | select(.kind == "leak") | .function] | join(",")'
for way in preload run; do
    rm -f go finished t.pftrace
    if [ $way = run ]; then trace -- ./app; else LD_PRELOAD=$library LIBTRACE_OUTPUT=t.pftrace ./app >out 2>err; fi
    expect "$way: $(report "$blame")" "$way: lose"
    eventually no_recording_is_left
    touch go
    await finished
    eventually no_recording_is_left
    expect "$way, afterwards: $(report "$blame")" "$way, afterwards: lose"
done
