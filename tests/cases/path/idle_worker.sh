#!/bin/bash
# about: A worker does the slow step and then idles. The time line names the step, and not the idling.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <semaphore.h>
#include "tests/cases/case.h"
static sem_t done, more;
NOINLINE void slow_step(void) { CHECK(usleep(400000) == 0); }
NOINLINE void last_step(void) { CHECK(usleep(300000) == 0); }
static void *work(void *unused)
{
    slow_step();
    CHECK(sem_post(&done) == 0 && sem_wait(&more) == 0);
    return NULL;
}
int main(void)
{
    pthread_t worker;
    CHECK(!sem_init(&done, 0, 0) && !sem_init(&more, 0, 0) && !pthread_create(&worker, NULL, work, NULL));
    CHECK(sem_wait(&done) == 0);
    last_step();
    CHECK(sem_post(&more) == 0 && pthread_join(worker, NULL) == 0);
}
C
trace ./app
expect "$(grep ' time: ' err)" '*from slow_step*from last_step*'
expect "$(grep -c ' time: .*sem_wait' err)" 0
