#!/bin/bash
# about: The processor time in the report is the kernel's, with the loader's part and however the program was started.
# An earlier program's work is never called loading.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/compute.h"
/* This runs before any library's start, ours included. */
static void prepare(void)
{
    COMPUTE(100);
}
__attribute__((used, section(".preinit_array"))) static void (*preparation)(void) = prepare;
int main(void) {}
C
compile busy <<'C'
#include "tests/cases/compute.h"
int main(int count, char **words)
{
    COMPUTE(200);
    execvp(words[1], words + 1);
}
C
# Of the run, the running and the loading, to 100 ms.
hundreds='.duration_ns >= .time.running_ns * 0.99, (.time.running_ns, ([.time_parts[] | select(.kind == "loading").time_ns] | add // 0) | . / 1e8 | round)'
trace ./app
expect "$(report "$hundreds")" 'true 1 1'
expect "$(grep 'time:' err)" '*% loading programs and libraries*'
trace ./busy ./app
expect "$(report "$hundreds")" 'true 3 1'
./busy env LD_PRELOAD="$library" LIBTRACE_OUTPUT=t.pftrace true 2>err
expect "$(report "$hundreds")" 'true 0 0'
expect "$(grep 'left out' err)" '* ms of processor time from before the recording is left out*'

# Many small libraries cost the loader much time and little memory.
seq 300 | sed 's/.*/int part&(void); void *pointer& = part&;/' | cc -shared -fPIC -x c - -o part.so
seq 300 | sed 's/.*/int part&;/' | cc -shared -fPIC -x c - -o liblast.so
tee libpart{1..300}.so <part.so >/dev/null
echo 'int main(void) {}' | compile many -Wl,--no-as-needed,-rpath,"$PWD" -L. -lpart{1..300} -llast
LD_PRELOAD="$library" LIBTRACE_OUTPUT=t.pftrace ./many 2>err
expect "$(report '[.time_parts[].kind | select(. != "runnable")][0]')" loading
