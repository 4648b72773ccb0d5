#!/bin/bash
# about: Two hundred threads pass through the same 20,000 stacks. Memory and disk follow the stacks.
# slow: It passes through 4 million stacks.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
static pthread_barrier_t done;
NOINLINE static void descend(long bits, int depth)
{
    if (!depth) {
        void *volatile block = malloc(5000);
        free(block);
    } else if (bits & 1) {
        descend(bits >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(bits >> 1, depth - 1);
        __asm__ volatile("nop; nop");
    }
}
static void *work(void *unused)
{
    for (long i = 0; i < 20000; i++)
        descend(i, 20);
    pthread_barrier_wait(&done);
    return NULL;
}
int main(void)
{
    pthread_barrier_init(&done, NULL, 201);
    for (int i = 0; i < 200; i++)
        pthread_detach(start(work, NULL));
    pthread_barrier_wait(&done);
    return system("echo $(awk '/VmHWM/ { print int($2 / 1024) }' /proc/$PPID/status) $(du -sm recordings | cut -f1)");
}
C
trace ./app
read -r rss disk <out
((rss <= 160 && disk <= 100)) || fail "RSS $rss MB and a recording of $disk MB; the limits are 160 and 100"
expect "$(report '.processes[0].heap.allocations >= 4000000, .lost.stacks')" 'true 0'
