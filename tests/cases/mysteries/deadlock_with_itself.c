// about: This program has one thread, and hangs.
// kill: 0
// exit: signal 9
// finding: deadlock evict_entry count_entries
// truth: evict_entry calls a listener under the lock, and the listener takes the lock again.
#include "tests/cases/case.h"

pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

NOINLINE void count_entries(void)
{
    CHECK(pthread_mutex_lock(&cache_lock) == 0);
    CHECK(pthread_mutex_unlock(&cache_lock) == 0);
}

NOINLINE void evict_entry(void (*listener)(void))
{
    CHECK(pthread_mutex_lock(&cache_lock) == 0);
    listener();
    CHECK(pthread_mutex_unlock(&cache_lock) == 0);
}

int main(void)
{
    count_entries();
    evict_entry(count_entries);
}
