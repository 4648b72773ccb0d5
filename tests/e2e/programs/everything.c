/* A little of all that a trace shows, and then the same again after an exec.
 *
 * Each image leaks 5,000 bytes, holds 70,000 more for a while, writes 300 bytes, and makes a thread
 * wait for a lock. */
#include <fcntl.h>

#include "tests/cases/case.h"

enum { LEAK_BYTES = 5000, SPIKE_BYTES = 70000, RECORD_BYTES = 100, RECORDS = 3, CONTENDED = 2 };

pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static inline __attribute__((always_inline)) void *make_block(size_t bytes)
{
    return malloc(bytes);
}

NOINLINE void leak(void)
{
    CHECK(sink = make_block(LEAK_BYTES));
}

NOINLINE void spike(void)
{
    CHECK(sink = make_block(SPIKE_BYTES));
    free(sink);
}

NOINLINE void save(void)
{
    static const char record[RECORD_BYTES];
    int fd = open("records", O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (int i = 0; i < RECORDS; i++)
        CHECK(write(fd, record, sizeof record) == sizeof record);
    CHECK(close(fd) == 0);
}

NOINLINE void *pass_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_mutex_lock(&gate);
    pthread_t waiter = start(pass_gate, NULL);
    do
        usleep(1000);
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) != CONTENDED);
    pthread_mutex_unlock(&gate);
    join(waiter);
    leak();
    spike();
    save();
    if (argc == 1)
        CHECK(execl(argv[0], argv[0], "again", NULL) == 0);
    return 0;
}
