// about: Long waits of several kinds are on the timeline, and calls under a raised threshold are not.
// env: LIBTRACE_MIN_WAIT_TIME=5ms
// exit: 0
// sql: select name, dur >= 27000000 from slice where category = 'wait' and extract_arg(arg_set_id, 'debug.caller') glob 'time_out (*' order by ts => nanosleep 1; poll 1; futex 1
// sql: select name, extract_arg(arg_set_id, 'debug.object') is not null from slice where category = 'wait' and extract_arg(arg_set_id, 'debug.caller') glob 'be_woken (*' and name != 'pthread_join' group by 1 order by min(ts) => pthread_cond_wait 1; sem_wait 1
// sql: select count(*) from slice where category = 'wait' and name = 'pthread_join' and extract_arg(arg_set_id, 'debug.caller') glob 'be_woken (*' => 1
// sql: select count(distinct track_id) from slice where category = 'wait' and (extract_arg(arg_set_id, 'debug.caller') glob 'be_woken (*' or extract_arg(arg_set_id, 'debug.caller') glob 'wake (*') => 2
// sql: select count(*) from slice where category in ('wait', 'io') and extract_arg(arg_set_id, 'debug.caller') glob 'be_brief (*' and dur < 4500000 => 0
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "tests/cases/await.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t posted;
static int ready, word;
static _Atomic int is_joining;

NOINLINE void time_out(void)
{
    struct timespec delay = {0, 30000000};
    CHECK(nanosleep(&delay, NULL) == 0);
    CHECK(poll(NULL, 0, 30) == 0);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &delay, NULL, 0) == -1 &&
          errno == ETIMEDOUT);
}

NOINLINE void be_brief(void)
{
    for (int i = 0; i < 50; i++)
        CHECK(usleep(10) == 0 && poll(NULL, 0, 0) == 0 && access(".", F_OK) == 0);
}

NOINLINE void *wake(void *unused)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
    usleep(30000);
    ready = 1;
    CHECK(pthread_cond_signal(&changed) == 0 && pthread_mutex_unlock(&lock) == 0);
    AWAIT(WAITERS(posted));
    usleep(30000);
    CHECK(sem_post(&posted) == 0);
    AWAIT(is_joining && sleeps(getpid()));
    usleep(30000);
    return unused;
}

NOINLINE void be_woken(void)
{
    CHECK(sem_init(&posted, 0, 0) == 0 && pthread_mutex_lock(&lock) == 0);
    pthread_t waker = start(wake, NULL);
    while (!ready)
        CHECK(pthread_cond_wait(&changed, &lock) == 0);
    CHECK(pthread_mutex_unlock(&lock) == 0 && sem_wait(&posted) == 0);
    is_joining = 1;
    CHECK(pthread_join(waker, NULL) == 0);
}

int main(void)
{
    time_out();
    be_brief();
    be_woken();
    SAY("done");
    return 0;
}
