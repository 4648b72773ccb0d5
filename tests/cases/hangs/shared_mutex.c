// about: Pre-forked workers wait for a process-shared mutex that another process holds while it sleeps.
// truth: compact_journal holds the lock for 30 ms at a time. count_hit only waits for it.
// exit: 0
// finding: contention compact_journal
#include <sys/mman.h>

#include "tests/cases/case.h"

static struct {
    pthread_mutex_t lock;
    volatile int finished;
    long hits;
} * shared;

NOINLINE void count_hit(void)
{
    CHECK(pthread_mutex_lock(&shared->lock) == 0);
    shared->hits++;
    CHECK(pthread_mutex_unlock(&shared->lock) == 0);
}

NOINLINE void compact_journal(void)
{
    CHECK(pthread_mutex_lock(&shared->lock) == 0);
    usleep(30000);
    CHECK(pthread_mutex_unlock(&shared->lock) == 0);
}

int main(void)
{
    pthread_mutexattr_t kind;
    pid_t workers[2];
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED && pthread_mutexattr_init(&kind) == 0);
    CHECK(pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED) == 0);
    CHECK(pthread_mutex_init(&shared->lock, &kind) == 0);
    for (int i = 0; i < 2; i++)
        if ((workers[i] = fork()) == 0) {
            for (; !shared->finished; usleep(1000))
                count_hit();
            _exit(0);
        }
    for (int i = 0; i < 15; i++) {
        compact_journal();
        usleep(10000);
    }
    shared->finished = 1;
    reap(workers[0], 0);
    reap(workers[1], 0);
    SAY("done");
    return 0;
}
