// about: Like a garbage collector, it suspends a thread from a signal handler at any instruction, and maps memory while that thread is stopped.
// exit: 0
// env: LIBTRACE_BUFFER_SIZE=256K
// leak: leak_afterwards 20000
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

NOINLINE void leak_afterwards(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static sem_t stopped, resumed;
static atomic_int done;

static void map_and_unmap(void)
{
    void *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED && munmap(page, 4096) == 0);
}

static void suspend(UNUSED int number)
{
    sem_post(&stopped);
    sem_wait(&resumed);
}

static void *mutate(void *arg)
{
    while (!done)
        map_and_unmap();
    return arg;
}

int main(void)
{
    sem_init(&stopped, 0, 0);
    sem_init(&resumed, 0, 0);
    signal(SIGUSR1, suspend);
    pthread_t mutator = start(mutate, NULL);
    for (int i = 0; i < 300; i++) {
        usleep(100);
        pthread_kill(mutator, SIGUSR1);
        sem_wait(&stopped);
        map_and_unmap();
        sem_post(&resumed);
    }
    done = 1;
    join(mutator);
    leak_afterwards();
    SAY("the world went on");
    return 0;
}
