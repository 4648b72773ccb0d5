#!/bin/bash
# about: With --cpu, 300 idle threads still leave a program what its limits on data and addresses allow.
# except: oldest: --cpu needs glibc 2.35.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <sys/mman.h>
#include "tests/cases/case.h"
static _Atomic int started;
static void *idle(void *unused) { for (started++;;) pause(); }
int main(int count, char **words)
{
    pthread_attr_t size;
    pthread_t thread;
    CHECK(pthread_attr_init(&size) == 0 && pthread_attr_setstacksize(&size, 1 << 20) == 0);
    for (int i = 0; i < 300; i++)
        CHECK(pthread_create(&thread, &size, idle, NULL) == 0);
    while (started < 300)
        usleep(1000);
    CHECK(mmap(NULL, 600 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
}
C
(ulimit -d $((950 << 10)) && trace --cpu -- ./app) || fail "with a limit on data"
(ulimit -v $((990 << 10)) && trace --cpu -- ./app) || fail "with a limit on addresses"
expect "$(report '[.notes[] | select(.message | test("samples are missing"))] | length')" 1
