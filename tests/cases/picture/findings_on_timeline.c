// about: Whoever only opens the trace sees the findings there, over the time that they cover.
// exit: 0
// finding: contention flush_journal
// sql: select count(*), max(dur) > 200e6 from slice where category = 'finding' and name glob '*flush_journal*' => 1 1
// sql: select extract_arg(arg_set_id, 'debug.kind'), extract_arg(arg_set_id, 'debug.function') from slice where category = 'finding' => contention flush_journal
#include "tests/cases/case.h"

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int finished;

NOINLINE void flush_journal(void)
{
    pthread_mutex_lock(&journal_lock);
    usleep(30000);
    CHECK(pthread_mutex_unlock(&journal_lock) == 0);
}

static void *append(void *unused)
{
    for (; !finished; usleep(500))
        pthread_mutex_lock(&journal_lock), pthread_mutex_unlock(&journal_lock);
    return unused;
}

int main(void)
{
    pthread_t writer = start(append, NULL);
    for (int i = 0; i < 15; i++, usleep(3000))
        flush_journal();
    finished = 1;
    join(writer);
}
