#!/bin/bash
# about: With a heap in the lowest megabytes, a malloc that returns NULL is still no allocation.
. "${0%/*}/../case.sh"
compile liblow.so -shared -fPIC <<'C'
#include <stddef.h>
#include <sys/mman.h>
void *malloc(size_t bytes)
{
    static char *next;
    if (!next)
        next = mmap((void *)(1 << 20), 1 << 20, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return bytes == 13 ? NULL : (next += (bytes + 31) & -32) - ((bytes + 31) & -32);
}
void free(void *block) { (void)block; }
C
compile app -x none -Wl,--no-as-needed "$PWD/liblow.so" <<'C'
#include "tests/cases/case.h"
int main(void)
{
    for (volatile int i = 0; i < 100; i++)
        sink = malloc(i < 50 ? 64 : 13);
}
C
trace --exact ./app
expect "$(report '.processes[0].heap | .allocations, .allocated_bytes')" '50 3200'
