/* One write, one contended lock and one sleep, each under callers that the tests know. */
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool held;

static inline __attribute__((always_inline)) void write_inlined(int fd)
{
    static const char record[1000];
    CHECK(write(fd, record, sizeof record) == sizeof record);
}

NOINLINE void write_record(void)
{
    int fd = creat("ledger", 0644);
    for (int i = 0; i < 3; i++)
        write_inlined(fd);
    CHECK(close(fd) == 0);
}

NOINLINE void *hold_ledger(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    held = 1;
    /* glibc sets the lock word to 2 when a thread is about to sleep on it. */
    while (__atomic_load_n(&ledger_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        sched_yield();
    usleep(2000);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

NOINLINE void take_ledger(void)
{
    pthread_t holder = start(hold_ledger, NULL);
    while (!held)
        sched_yield();
    CHECK(pthread_mutex_lock(&ledger_lock) == 0 && pthread_mutex_unlock(&ledger_lock) == 0);
    join(holder);
}

NOINLINE void rest(void)
{
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL) == 0);
}

NOINLINE void keep_block(void)
{
    CHECK(sink = malloc(30000));
}

NOINLINE void serve(void)
{
    write_record();
    take_ledger();
    rest();
    keep_block();
}

int main(void)
{
    serve();
    return 0;
}
