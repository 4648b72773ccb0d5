#!/bin/bash
# about: A stripped program has two static locks, each fought over by its own two threads. They are two findings.
. "${0%/*}/../case.sh"
compile app -s <<'C'
#include "tests/cases/case.h"
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER, index_lock = PTHREAD_MUTEX_INITIALIZER;
static void *write_journal(void *unused)
{
    for (int i = 0; i < 40; i++) {
        pthread_mutex_lock(&journal_lock);
        usleep(20000);
        pthread_mutex_unlock(&journal_lock);
        usleep(1000);
    }
    return NULL;
}
static void *update_index(void *unused)
{
    for (int i = 0; i < 50; i++) {
        pthread_mutex_lock(&index_lock);
        usleep(16000);
        pthread_mutex_unlock(&index_lock);
        usleep(1000);
    }
    return NULL;
}
int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start(i % 2 ? write_journal : update_index, NULL);
    for (int i = 0; i < 4; i++)
        join(threads[i]);
}
C
trace ./app
expect "$(report '.findings[].kind')" 'contention contention'
