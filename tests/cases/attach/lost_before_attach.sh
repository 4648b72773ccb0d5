#!/bin/bash
# 2,000,000 bytes were lost before the attach, and are counted without a stack. Kept and freed ones
# are not, nor is a block that only a register points to. A lost chain could be such a one, so it is
# told apart.
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include <malloc.h>
#include "tests/cases/serving.h"
void *volatile kept[3000], *volatile small[20000];
NOINLINE void lose(void) { sink = calloc(1, 1000), sink = NULL; }
NOINLINE void lose_chain(void)
{
    void *volatile *volatile link = calloc(1, 1000);
    for (int i = 0; i < 3000; i++)
        *link = calloc(1, 1000), link = *link;
    link = NULL;
}
int main(void)
{
    mallopt(M_MMAP_MAX, 0);
    register char *table __asm__("r15") = calloc(1, 5000000);
    lose_chain();
    for (int i = 0; i < 3000; i++) {
        kept[i] = calloc(1, 1000);
        if (i < 2000)
            lose();
    }
    for (be_ready(); serving(); poll(NULL, 0, 20)) {
        __asm__ volatile("" : "+r"(table));
        for (int i = 0; i < 20000; i++)
            small[i] = malloc(72);
        for (int i = 0; i < 20000; i++) /* these wait in a fast bin */
            free(small[i]), small[i] = NULL;
    }
}
C
serve ./server
record 5 --leaks all
expect "$(cat err)" '*1.9 MB lost before the attach*another * MB*from a register*'
expect "$(report '.processes[0].heap.unreachable_before_bytes | . > 1.9e6 and . < 2.1e6')" true
expect "$(report '.processes[0].heap.unreachable_bytes < 1e5')" true
record 1 --leaks off
stop_serving
expect "$(report '.processes[0].heap.unreachable_before_bytes')" null
