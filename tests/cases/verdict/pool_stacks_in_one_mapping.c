// about: Eight pool threads each lose a buffer and go idle. Their stacks are neighbours in one mapping. Are the leaks found?
// exit: 0
// report: [.findings[] | select(.function == "handle_request") | .bytes] | add // 0 => 800000
// truth: the only pointers to the buffers lie 8 KB below the threads' stack pointers.
// note: glibc 2.42 on Linux 6.13 gives guard pages no mapping of their own. A guard size of 0 does the same anywhere.
#include <semaphore.h>
#include <string.h>

#include "tests/cases/case.h"

sem_t requests, answers;

NOINLINE void handle_request(void)
{
    char *volatile buffer = malloc(100000);
    memset(buffer, 1, 100000);
}

NOINLINE void parse_request(void)
{
    volatile char line[8192];
    line[0] = 0;
    handle_request();
    line[1] = line[0];
}

static void *worker(UNUSED void *unused)
{
    sem_wait(&requests);
    parse_request();
    sem_post(&answers);
    for (;;)
        pause();
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(sem_init(&requests, 0, 0) == 0 && sem_init(&answers, 0, 0) == 0 &&
          pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setguardsize(&attributes, 0) == 0);
    for (int i = 0; i < 8; i++)
        CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
    for (int i = 0; i < 8; i++)
        sem_post(&requests);
    for (int i = 0; i < 8; i++)
        sem_wait(&answers);
}
