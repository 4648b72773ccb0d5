#!/bin/bash
# about: A loop computes for 0.4 s in one turn, while three busy threads share its core. Its clients wait about four
# times as long, and the finding's text gives that length too.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include <sched.h>
#include "tests/cases/compute.h"
static _Atomic int done;
static void *compress_logs(void *unused) { while (!done) continue; return NULL; }
NOINLINE void rebuild_index(void) { COMPUTE(400); }
static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
int main(void)
{
    cpu_set_t core = {0};
    CPU_SET(sched_getcpu(), &core);
    CHECK(sched_setaffinity(0, sizeof core, &core) == 0);
    for (int i = 0; i < 3; i++)
        start(compress_logs, NULL);
    for (int turn = 0; turn < 100; turn++) {
        poll(NULL, 0, 1);
        if (turn == 50) {
            double began = now_ms();
            rebuild_index();
            printf("%.0f\n", now_ms() - began);
        }
    }
    done = 1;
}
C
trace --cpu -- ./server
stall='.findings[] | select(.kind == "stall") | .message'
# Every duration in the text, but not the moment "at 0.75 s".
lengths_ms='gsub("at [0-9.]+ s"; "") | scan("([0-9.]+) (m?s)\\b") | (.[0] | tonumber) * {s: 1000, ms: 1}[.[1]]'
[ "$(report "any($stall | $lengths_ms; . / $(cat out) | . > 0.8 and . < 1.25)")" = true ] ||
    fail "the turn took $(cat out) ms, but the text is: $(report "$stall")"
