/* A job that computes and keeps what it makes, until another thread has woken 100 times to tick. */
#pragma once

#include <stdatomic.h>

#include "tests/cases/case.h"

void tick(void);

static atomic_int ticks;
void *records;

NOINLINE static void *keep_time(void *unused)
{
    for (; ticks < 100; ticks++, usleep(3000))
        tick();
    return unused;
}

NOINLINE static void index_record(void)
{
    void **record = malloc(16384);
    CHECK(record);
    for (size_t i = 0; i < 16384 / sizeof *record; i++)
        record[i] = records;
    records = record;
}

int main(void)
{
    pthread_t ticker = start(keep_time, NULL);
    for (int indexed = 0; indexed < 100;)
        if (indexed < ticks) {
            index_record();
            indexed++;
        }
    join(ticker);
}
