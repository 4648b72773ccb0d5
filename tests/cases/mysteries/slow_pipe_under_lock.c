// about: Lookups stall while a dump goes to a pipe whose reader is slow.
// exit: 0
// finding: contention dump_table
// report: .findings[0].message | test("[0-9]+% of the waiters' time") => true
// truth: The lookups have nothing to write. They wait only because dump_table writes under their lock.
#include <stdatomic.h>

#include "tests/cases/case.h"

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
atomic_int done;
char table[1 << 17];

NOINLINE void dump_table(int fd)
{
    CHECK(pthread_mutex_lock(&table_lock) == 0);
    CHECK(write(fd, table, sizeof table) == sizeof table);
    CHECK(pthread_mutex_unlock(&table_lock) == 0);
}

NOINLINE void *look_up(void *unused)
{
    for (; !done; usleep(200)) {
        CHECK(pthread_mutex_lock(&table_lock) == 0);
        table[0]++;
        CHECK(pthread_mutex_unlock(&table_lock) == 0);
    }
    return unused;
}

int main(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t reader = fork();
    if (!reader) {
        close(ends[1]);
        while (read(ends[0], table, 1 << 16) > 0)
            usleep(10000);
        _exit(0);
    }
    pthread_t client = start(look_up, NULL);
    for (int i = 0; i < 20; i++, usleep(2000))
        dump_table(ends[1]);
    done = 1;
    join(client);
    close(ends[1]);
    reap(reader, 0);
}
