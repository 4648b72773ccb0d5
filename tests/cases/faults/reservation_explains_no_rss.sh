#!/bin/bash
# about: RSS is far above the heap. The mappings that were touched explain it, and a larger reservation does not.
. "${0%/*}/../case.sh"
compile job <<'C'
#include <string.h>
#include <sys/mman.h>
#include "tests/cases/case.h"
enum { BYTES = 64 << 20, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };
char table[BYTES], *volatile space, *volatile pixels;
NOINLINE void reserve_space(void) { space = mmap(NULL, 8L * BYTES, PROT_NONE, FLAGS, -1, 0); }
NOINLINE void map_pixels(void) { pixels = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, FLAGS, -1, 0); }
int main(int count, char **words)
{
    reserve_space();
    if (count > 1)
        map_pixels();
    memset(sink = count > 1 ? pixels : table, 1, BYTES);
}
C
for leaks in all off; do
    trace --leaks $leaks -- ./job maps
    expect "$(grep -o 'largest mappings are from [a-z_]*' err)" '* map_pixels'
    trace --leaks $leaks -- ./job
    expect "$(grep -o 'largest mappings.*' err)" ''
done
