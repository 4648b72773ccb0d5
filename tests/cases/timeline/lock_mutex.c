// about: One named thread waits for a mutex that another holds; a mutex that nobody else wants leaves no slice.
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// sql: select t.name, s.category, extract_arg(s.arg_set_id, 'debug.lock'), s.dur >= 10000000 from slice s join thread_track k on k.id = s.track_id join thread t using (utid) where s.name = 'pthread_mutex_lock' and extract_arg(s.arg_set_id, 'debug.caller') glob 'want_table (*' => waiter lock table_lock 1
// sql: select name from thread where tid in (select extract_arg(arg_set_id, 'debug.holder') from slice where name = 'pthread_mutex_lock' and extract_arg(arg_set_id, 'debug.caller') glob 'want_table (*') => holder
// sql: select extract_arg(arg_set_id, 'debug.holder_caller') glob 'hold_table (*lock_mutex.c:*)' from slice where name = 'pthread_mutex_lock' and extract_arg(arg_set_id, 'debug.caller') glob 'want_table (*' => 1
// sql: select count(*) > 0 from flow join slice a on a.id = slice_out join slice b on b.id = slice_in join thread_track ka on ka.id = a.track_id join thread_track kb on kb.id = b.track_id join thread source on source.utid = ka.utid join thread target on target.utid = kb.utid where source.name = 'holder' and target.name = 'waiter' => 1
// sql: select count(*) from slice where name = 'pthread_mutex_lock' and (extract_arg(arg_set_id, 'debug.caller') glob 'lock_alone (*' or extract_arg(arg_set_id, 'debug.caller') glob 'hold_table (*') => 0
// sql: select count(*) from slice where extract_arg(arg_set_id, 'debug.lock') = 'quiet_lock' => 0
// sql: select distinct target.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in join thread_track ka on ka.id = a.track_id join thread_track kb on kb.id = b.track_id join thread source on source.utid = ka.utid join thread target on target.utid = kb.utid where a.name = 'pthread_create' and a.category = 'thread' and source.name = 'lock_mutex' order by 1 => holder; waiter
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/await.h"

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, quiet_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int held;

NOINLINE void *hold_table(void *unused)
{
    CHECK(pthread_setname_np(pthread_self(), "holder") == 0);
    CHECK(pthread_mutex_lock(&table_lock) == 0);
    held = 1;
    AWAIT(WAITERS(table_lock));
    usleep(20000);
    CHECK(pthread_mutex_unlock(&table_lock) == 0);
    return unused;
}

NOINLINE void *want_table(void *unused)
{
    CHECK(pthread_setname_np(pthread_self(), "starting") == 0);
    while (!held)
        sched_yield();
    CHECK(pthread_mutex_lock(&table_lock) == 0);
    CHECK(pthread_mutex_unlock(&table_lock) == 0);
    CHECK(pthread_setname_np(pthread_self(), "waiter") == 0);
    return unused;
}

NOINLINE void lock_alone(void)
{
    for (int i = 0; i < 1000; i++)
        CHECK(pthread_mutex_lock(&quiet_lock) == 0 && pthread_mutex_unlock(&quiet_lock) == 0);
}

int main(void)
{
    pthread_t holder = start(hold_table, NULL), waiter = start(want_table, NULL);
    lock_alone();
    join(holder);
    join(waiter);
    SAY("done");
    return 0;
}
