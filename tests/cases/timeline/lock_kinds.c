// about: Waits for a write-held rwlock, a spin lock and a C11 mutex each name their lock and its holder; a file lock names its file.
// exit: 0
// sql: select name, extract_arg(arg_set_id, 'debug.lock'), extract_arg(arg_set_id, 'debug.holder_caller') glob 'hold_all *', extract_arg(arg_set_id, 'debug.holder') = (select tid from thread where name = 'holder') from slice where category = 'lock' and dur > 0 and name != 'flock' order by ts => pthread_rwlock_rdlock table_lock 1 1; pthread_spin_lock spin_lock 1 1; mtx_lock c11_lock 1 1
// sql: select count(*) from slice where category = 'lock' and name = 'flock' and dur > 1e7 and extract_arg(arg_set_id, 'debug.lock') glob '/*/lock.txt' => 1
// sql: select count(*) from flow join slice on slice.id = slice_in where name = 'lock acquired' => 3
// sql: select count(*) from slice where name in ('thrd_create', 'thrd_join') => 2
#include <fcntl.h>
#include <semaphore.h>
#include <sys/file.h>
#include <threads.h>

#include "tests/cases/await.h"

/* How long each wait lasts once it has begun. */
enum { HOLD_US = 20000 };

pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_spinlock_t spin_lock;
mtx_t c11_lock;
static sem_t held;
static clockid_t mains_clock;
static _Atomic int calls_done;

static long mains_cpu_us(void)
{
    struct timespec now;
    CHECK(clock_gettime(mains_clock, &now) == 0);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

NOINLINE static int hold_all(UNUSED void *arg)
{
    pthread_setname_np(pthread_self(), "holder");
    int fd = open("lock.txt", O_RDWR | O_CREAT, 0600);
    CHECK(flock(fd, LOCK_EX | LOCK_NB) == 0);
    mtx_lock(&c11_lock);
    pthread_spin_lock(&spin_lock);
    pthread_rwlock_wrlock(&table_lock);
    sem_post(&held);
    AWAIT(WAITERS(table_lock));
    usleep(HOLD_US);
    pthread_rwlock_unlock(&table_lock);
    AWAIT(calls_done == 1);
    long spun_us = mains_cpu_us() + HOLD_US;
    AWAIT(mains_cpu_us() > spun_us);
    pthread_spin_unlock(&spin_lock);
    AWAIT(WAITERS(c11_lock));
    usleep(HOLD_US);
    mtx_unlock(&c11_lock);
    AWAIT(calls_done == 2 && sleeps(getpid()));
    usleep(HOLD_US);
    close(fd);
    AWAIT(calls_done == 3 && sleeps(getpid()));
    usleep(HOLD_US);
    return 0;
}

int main(void)
{
    thrd_t holder;
    CHECK(sem_init(&held, 0, 0) == 0 && pthread_spin_init(&spin_lock, 0) == 0);
    CHECK(mtx_init(&c11_lock, mtx_plain) == thrd_success);
    CHECK(pthread_getcpuclockid(pthread_self(), &mains_clock) == 0);
    CHECK(thrd_create(&holder, hold_all, NULL) == thrd_success && sem_wait(&held) == 0);
    CHECK(pthread_rwlock_rdlock(&table_lock) == 0);
    calls_done++;
    CHECK(pthread_spin_lock(&spin_lock) == 0 && mtx_lock(&c11_lock) == thrd_success);
    int fd = open("lock.txt", O_RDWR);
    calls_done++;
    CHECK(flock(fd, LOCK_EX) == 0);
    calls_done++;
    CHECK(thrd_join(holder, NULL) == thrd_success);
    return 0;
}
