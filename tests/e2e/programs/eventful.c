/* Does a little of everything: a leak, a failed call, a contended lock and a wait that never ends.
 */
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int finished;

static void *want_table(void *unused)
{
    CHECK(pthread_mutex_lock(&table_lock) == 0 && pthread_mutex_unlock(&table_lock) == 0);
    finished = 1;
    pause();
    return unused;
}

int main(void)
{
    sink = malloc(20000);
    CHECK(access("/no/such/file", F_OK) < 0);
    CHECK(pthread_mutex_lock(&table_lock) == 0);
    start(want_table, NULL);
    while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) < 2)
        sched_yield();
    usleep(10000);
    CHECK(pthread_mutex_unlock(&table_lock) == 0);
    while (!finished)
        sched_yield();
    usleep(200000);
    SAY("done");
    return 0;
}
