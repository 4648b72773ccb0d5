// about: Allocates, forks and exits while another thread holds the lock on the list of modules.
// exit: 0
// leak: leak_beside_the_lock 20000
#include <link.h>
#include <semaphore.h>

#include "tests/cases/case.h"

static sem_t is_inside;

static int stay(UNUSED struct dl_phdr_info *module, UNUSED size_t size, UNUSED void *context)
{
    sem_post(&is_inside);
    return pause();
}

static void *hold_the_lock(UNUSED void *unused)
{
    dl_iterate_phdr(stay, NULL);
    return NULL;
}

NOINLINE void leak_beside_the_lock(void)
{
    sink = malloc(20000);
    CHECK(sink);
    sink = NULL;
}

int main(void)
{
    CHECK(sem_init(&is_inside, 0, 0) == 0);
    start(hold_the_lock, NULL);
    CHECK(sem_wait(&is_inside) == 0);
    pid_t child = fork();
    if (!child) {
        churn(10);
        _exit(0);
    }
    reap(child, 0);
    leak_beside_the_lock();
    return 0;
}
