#!/bin/bash
# about: A report on part of the run shows only what happened then.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include "tests/cases/compute.h"
NOINLINE void save(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    CHECK(write(fd, "data", 4) == 4 && fsync(fd) == 0 && close(fd) == 0);
}
NOINLINE void warm_up(void) { COMPUTE(300); }
NOINLINE void serve(void) { COMPUTE(150); }
int main(void) { save("early"), warm_up(), sleep(1), save("late"), serve(); }
C
trace --cpu -- ./app
middle=$(sql "select (ts + dur / 2 - trace_start()) / 1e9 from slice where name = 'sleep'")
mine='[.files[].path | split("/")[-1] | select(. == "early" or . == "late")][], .top.cpu[0].function'
expect "$(report "$mine" --from "$middle")" 'late serve'
expect "$(report "$mine" --to "$middle s")" 'early warm_up'
