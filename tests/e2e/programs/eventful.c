/* Does a little of everything: a leak, a failed call, a contended lock and a wait that never ends.
 */
#include <stdatomic.h>

#include "tests/cases/await.h"

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int finished_tid;

static void *want_table(void *unused)
{
    CHECK(pthread_mutex_lock(&table_lock) == 0 && pthread_mutex_unlock(&table_lock) == 0);
    finished_tid = own_tid();
    pause();
    return unused;
}

int main(void)
{
    sink = malloc(20000);
    CHECK(access("/no/such/file", F_OK) < 0);
    CHECK(pthread_mutex_lock(&table_lock) == 0);
    start(want_table, NULL);
    AWAIT(WAITERS(table_lock));
    usleep(10000);
    CHECK(pthread_mutex_unlock(&table_lock) == 0);
    AWAIT(finished_tid && sleeps(finished_tid));
    SAY("done");
    return 0;
}
