#!/bin/bash
# about: A conservative collector reads every writable mapping, under a small limit on file size.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
int main(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[999], mode[8];
    for (unsigned long at, end; fgets(line, sizeof line, maps);)
        if (sscanf(line, "%lx-%lx %s", &at, &end, mode) == 3 && mode[0] == 'r' && mode[1] == 'w')
            for (; at < end; at += 4096)
                (void)*(volatile char *)at;
    SAY("read");
}
C
expect "$(prlimit --fsize=8000000 env LD_PRELOAD="$library" ./app 2>err)" read
