#!/bin/bash
# about: Five hundred children do the same work. The last one's faults are found, and each one's sums are whole.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <string.h>
#include "tests/cases/case.h"
NOINLINE void keep_files(int count) { while (count--) CHECK(open("/dev/null", O_RDONLY) >= 0); }
NOINLINE void hold_heap(int count)
{
    static void *volatile blocks[200];
    for (int i = 0; i < count; i++)
        memset(blocks[i] = malloc(400000), 1, 400000);
    while (count--)
        free(blocks[count]);
}
NOINLINE void work(int is_last)
{
    char path[32];
    for (int i = 0, fd = open("/dev/zero", O_RDONLY); i < 600; i++) {
        sprintf(path, "/nonexistent/%d", i);
        CHECK(access(path, F_OK) < 0 && (i % 100 || read(fd, path, 10) == 10));
    }
    keep_files(is_last ? 80 : 1);
    hold_heap(is_last ? 200 : 1);
}
int main(void)
{
    for (volatile int child = 1; child <= 500; child++, wait(NULL))
        if (!fork())
            work(child == 500), _exit(0);
}
C
trace ./app
expect "$(report '.findings[] | select(.kind == "fd-leak") | .function, .descriptors')" 'keep_files 80'
expect "$(report '.top.peak[0] | .function, .peak_bytes')" "hold_heap $((699 * 400000))"
expect "$(report '[.processes[1:][].io.read_bytes] | length, min, max')" '500 60 60'
expect "$(report '.files[] | select(.path == "/dev/zero") | .read_bytes')" 30000
grep -q "so large a tree" err || fail "no note"
