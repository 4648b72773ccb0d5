#!/bin/bash
# about: Waits at pipes are a deadlock only if nobody could end them.
. "${0%/*}/../hangs/hang.bash"
compile app <<'C'
#include <semaphore.h>
#include <string.h>
#include "tests/cases/case.h"
#define IS(name) (strcmp(words[1], name) == 0)
static char block[1 << 17];
NOINLINE void read_all(int fd) { while (read(fd, block, sizeof block) > 0) {} }
NOINLINE void *feed(void *ends) { CHECK(write(((int *)ends)[1], block, sizeof block) < 0); return NULL; }
int main(int count, char **words)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (IS("self_pipe"))
        signal(SIGUSR1, _exit);
    if (IS("own_end") || IS("self_pipe")) {
        pid_t reader = fork();
        if (!reader)
            read_all(ends[0]);
        close(ends[0]), close(ends[1]), reap(reader, 0);
    }
    if (IS("idle_worker") && !fork())
        close(ends[1]), read_all(ends[0]);
    if (IS("idle_worker"))
        signal(SIGHUP, _exit), wait(NULL);
    if (IS("outer_pipe") && !fork())
        read_all(5);
    if (IS("outer_pipe"))
        wait(NULL);
    if (IS("stranger") && !fork()) { /* it leaves the pipe to a child that we never hear of */
        unsetenv("LD_PRELOAD");
        execlp("sh", "sh", "-c", "sleep 1000 &", NULL);
    }
    if (IS("stranger"))
        wait(NULL);
    pid_t writer = fork();
    if (!writer && IS("feeder")) { /* as in joining a Python process that has filled a queue */
        pthread_t feeder;
        sem_t done;
        signal(SIGINT, _exit);
        CHECK(!sem_init(&done, 0, 0) && !pthread_create(&feeder, NULL, feed, ends));
        sem_wait(&done);
    }
    if (!writer)
        CHECK(write(ends[1], block, sizeof block) < 0);
    if (IS("late_reader") && !fork())
        sleep(1000);
    if (IS("alarm"))
        signal(SIGALRM, _exit), alarm(1000);
    reap(writer, 0);
}
C
launch ./app own_end feeder idle_worker self_pipe late_reader stranger alarm
# The program holds both ends of a pipe from outside, as a job of an outer make does.
exec 5<> <(:)
launch ./app outer_pipe
exec 5>&-
hangs own_end '*' '*read_all * reads a pipe that its own process keeps open for writing*'
expect "$(report '.findings[0].stacks | length')" 2
hangs feeder '*' '*feed * writes to a full pipe that app (pid *) does not read*'
is_healthy idle_worker self_pipe late_reader stranger alarm outer_pipe
