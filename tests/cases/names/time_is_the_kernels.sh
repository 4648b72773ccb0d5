#!/bin/bash
# about: The processor time in the report is what the kernel counts for the process, to 10% or 2 ms.
# note: The programs are children, since a root also spends time on starting the watcher, which is left out.
. "${0%/*}/../case.sh"
compile measure <<'C'
#include <spawn.h>
#include <sys/resource.h>
#include "tests/cases/case.h"
int main(int count, char **words)
{
    pid_t pid;
    struct rusage usage;
    CHECK(posix_spawnp(&pid, words[1], NULL, NULL, words + 1, environ) == 0);
    CHECK(wait4(pid, NULL, 0, &usage) == pid);
    printf("%ld\n", 1000000 * (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}
C
# Thirty libraries, each with ten thousand symbols for the loader to look up.
seq 10000 | sed 's/.*/int value&, *pointer& = \&value&;/' | cc -shared -fPIC -x c - -o part.so || fail "no library"
for i in {1..30}; do cp part.so "libpart$i.so"; done
echo 'int main(void) {}' | compile many -Wl,--no-as-needed,-rpath,"$PWD" -L. -lpart{1..30}

check() {
    trace --leaks off -- ./measure "$@"
    expect "$1 $(report ".processes[1].time.running_ns / 1000 | if . - $(cat out) | fabs <= ([2000, $(cat out) / 10] | max)
                         then \"agrees\" else \"has \(.) us of $(cat out)\" end")" "$1 agrees"
}
check true
check ./many
check /usr/bin/python3 -c 'import asyncio'
