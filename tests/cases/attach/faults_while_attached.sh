#!/bin/bash
# What piles up during an attach is named, beside the older blocks and descriptors.
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include <sys/mman.h>
#include "tests/cases/serving.h"
void *volatile sessions;
NOINLINE void keep_session(void) { void **s = memset(malloc(8000), 1, 8000); *s = sessions, sessions = s; }
NOINLINE void open_log(void) { CHECK(open("/dev/null", O_RDONLY) >= 0); }
static void *idle(void *unused) { return unused; }
NOINLINE void start_job(void) { start(idle, NULL); }
int main(void)
{
    for (int i = 0; i < 100; i++)
        keep_session(), open_log();
    be_ready();
    for (long i = 0; serving(); poll(NULL, 0, 2), i++) {
        if (!exists("faulty"))
            continue;
        keep_session();
        if (i % 8 == 0)
            open_log();
        if (i % 16 == 0)
            start_job();
    }
}
C
serve ./server
attach
mkdir faulty
rounds 700
detach
stop_serving
expect "$(findings)" 'fd-leak open_log, growth keep_session, unreaped start*'
