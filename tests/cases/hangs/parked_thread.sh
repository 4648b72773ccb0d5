#!/bin/bash
# about: As in Redis, an event loop keeps a mutex locked to park a helper thread while it is not needed.
# That is neither a deadlock nor contention, before or after the helper has had work.
. "${0%/*}/hang.bash"
compile app <<'C'
#include <poll.h>
#include <string.h>
#include "tests/cases/await.h"
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int jobs;
static void *help(void *unused)
{
    for (;; jobs++, usleep(1000))
        CHECK(pthread_mutex_lock(&gate) == 0 && pthread_mutex_unlock(&gate) == 0);
}
NOINLINE void start_helper(void)
{
    CHECK(pthread_mutex_lock(&gate) == 0);
    start(help, NULL);
}
NOINLINE void park_helper(void) { CHECK(pthread_mutex_lock(&gate) == 0); }
int main(int count, char **words)
{
    start_helper();
    for (int turn = 1;; turn++) {
        poll(NULL, 0, 20);
        if (turn == 30 && strcmp(words[1], "has_worked") == 0) {
            CHECK(pthread_mutex_unlock(&gate) == 0);
            AWAIT(jobs >= 40);
            park_helper();
        }
    }
}
C
launch ./app never_needed has_worked
for mode in never_needed has_worked; do
    is_healthy $mode
    expect "$mode $(report '.findings | map(.message)')" "$mode \[\]"
done
