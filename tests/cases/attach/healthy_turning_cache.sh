#!/bin/bash
# A full cache and a pool of descriptors turn over. What they let go of is from before the attach, so
# they must not seem to grow. Nor must blocks that are freed through a pointer that passes us by.
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include "tests/cases/serving.h"
void *volatile tiles[4000];
int pool[400];
void (*volatile release)(void *);
NOINLINE void cache_tile(long i) { free(tiles[i % 4000]), tiles[i % 4000] = memset(malloc(5000), 1, 5000); }
NOINLINE void renew(long i, int old) { old && close(old), pool[i % 400] = open("/dev/null", O_RDONLY); }
NOINLINE void reply(long i) { sink = memset(malloc(4200 + i % 50 * 16), 1, 4200), release(sink), sink = NULL; }
NOINLINE void note(long i) { sink = malloc(40 + i % 50 * 16), release(sink), sink = NULL; }
int main(void)
{
    long i = 0;
    release = free;
    for (; i < 4000; i++)
        cache_tile(i), renew(i, pool[i % 400]);
    for (be_ready(); serving(); poll(NULL, 0, 2), i++) {
        cache_tile(i), reply(i), note(i);
        if (i % 4 == 0)
            renew(i / 4, pool[i / 4 % 400]);
    }
}
C
serve ./server
record 700
stop_serving
expect "$(report '[.top.allocated[].function] | index("cache_tile") != null')" true
expect "$(findings)" ''
expect "$(report '.processes[0].heap | .unreachable_bytes, .unreachable_before_bytes')" '0 0'
