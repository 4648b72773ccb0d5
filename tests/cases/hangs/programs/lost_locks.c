/* A thread waits for a lock that is never released. The argument says why. */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t routes = PTHREAD_RWLOCK_INITIALIZER;
static sem_t taken;
static struct {
    pthread_mutex_t accounts, journal;
    pthread_barrier_t both;
} * shared;
static const char *mode;

static bool is(const char *name)
{
    return strcmp(mode, name) == 0;
}

NOINLINE void add_entry(bool is_full)
{
    CHECK((is("rwlock") ? pthread_rwlock_rdlock(&routes) : pthread_mutex_lock(&table)) == 0);
    if (is_full)
        return;
    CHECK((is("rwlock") ? pthread_rwlock_unlock(&routes) : pthread_mutex_unlock(&table)) == 0);
}

NOINLINE void serve(void)
{
    for (int round = 0;; round++) {
        poll(NULL, 0, 20);
        if (round <= 3)
            add_entry(round == 3);
        if (round == 3)
            sem_post(&taken);
    }
}

NOINLINE void begin_update(void)
{
    CHECK(pthread_mutex_lock(&table) == 0);
}

NOINLINE void table_lock(void)
{
    CHECK(pthread_mutex_lock(&table) == 0);
}

/* Its last update is slow, but nothing is forgotten. */
NOINLINE void update_often(void)
{
    for (volatile int round = 0;; round++) {
        begin_update();
        if (round == 3)
            sem_post(&taken);
        poll(NULL, 0, round == 3 ? -1 : 1);
        CHECK(pthread_mutex_unlock(&table) == 0);
    }
}

static void *hold(void *unused)
{
    if (is("went_back") || is("rwlock"))
        serve();
    else if (is("habit"))
        update_often();
    else if (is("wrapper"))
        table_lock();
    else if (is("still_inside") || is("computes"))
        CHECK(pthread_mutex_lock(&table) == 0);
    else
        add_entry(true);
    sem_post(&taken);
    if (is("computes")) /* as it seems to us */
        syscall(SYS_ppoll, NULL, 0, NULL, NULL);
    while (!is("thread_ended"))
        usleep(50000);
    return unused;
}

NOINLINE void list_entries(void)
{
    CHECK((is("rwlock") ? pthread_rwlock_wrlock(&routes) : pthread_mutex_lock(&table)) == 0);
}

NOINLINE void transfer(pthread_mutex_t *first, pthread_mutex_t *second)
{
    CHECK(pthread_mutex_lock(first) == 0);
    pthread_barrier_wait(&shared->both);
    if (is("process_died"))
        raise(SIGKILL);
    while (is("process_is_slow"))
        usleep(50000);
    CHECK(pthread_mutex_lock(second) == 0);
}

NOINLINE void audit(void)
{
    pthread_barrier_wait(&shared->both);
    CHECK(pthread_mutex_lock(&shared->accounts) == 0);
}

static void use_processes(void)
{
    pthread_mutexattr_t kind;
    pthread_barrierattr_t barrier_kind;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->accounts, &kind);
    pthread_mutex_init(&shared->journal, &kind);
    pthread_barrierattr_init(&barrier_kind);
    pthread_barrierattr_setpshared(&barrier_kind, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->both, &barrier_kind, 2);
    if (fork() == 0)
        transfer(&shared->accounts, &shared->journal);
    else if (is("process_cycle"))
        transfer(&shared->journal, &shared->accounts);
    else
        audit();
}

int main(UNUSED int argc, char **argv)
{
    mode = argv[1];
    if (strncmp(mode, "process", strlen("process")) == 0)
        use_processes();
    CHECK(sem_init(&taken, 0, 0) == 0);
    start(hold, NULL);
    CHECK(sem_wait(&taken) == 0);
    list_entries();
}
