/* Workers wait for a lock in shared memory. The arguments are the kind of lock and of memory. */
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "tests/cases/case.h"

#ifndef HOLD_US
#define HOLD_US 100000
#endif

enum { WORKERS = 6, PAGE_BYTES = 1 << 16 };

static struct {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_barrier_t turn;
} * shared;
static bool is_rwlock;

NOINLINE void count_hit(void)
{
    CHECK((is_rwlock ? pthread_rwlock_wrlock(&shared->rwlock)
                     : pthread_mutex_lock(&shared->mutex)) == 0);
    CHECK((is_rwlock ? pthread_rwlock_unlock(&shared->rwlock)
                     : pthread_mutex_unlock(&shared->mutex)) == 0);
}

NOINLINE void compact_journal(void)
{
    CHECK((is_rwlock ? pthread_rwlock_rdlock(&shared->rwlock)
                     : pthread_mutex_lock(&shared->mutex)) == 0);
    pthread_barrier_wait(&shared->turn);
    usleep(HOLD_US);
    CHECK((is_rwlock ? pthread_rwlock_unlock(&shared->rwlock)
                     : pthread_mutex_unlock(&shared->mutex)) == 0);
}

/* The lock is not at the start of the file, and a worker maps only its part. */
static void *map_file(off_t offset)
{
    int fd = open("region", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, (off_t)2 * PAGE_BYTES) == 0);
    char *start =
        mmap(NULL, (off_t)2 * PAGE_BYTES - offset, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    CHECK(start != MAP_FAILED && close(fd) == 0);
    return start + PAGE_BYTES - offset;
}

/* It waits too seldom for a finding of its own. */
static int work(void)
{
    for (int round = 0; round < 2; round++) {
        pthread_barrier_wait(&shared->turn);
        count_hit();
        pthread_barrier_wait(&shared->turn);
    }
    return 0;
}

static void make_locks(void)
{
    pthread_mutexattr_t mutex;
    pthread_rwlockattr_t rwlock;
    pthread_barrierattr_t barrier;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&mutex, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->mutex, &mutex);
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(&shared->rwlock, &rwlock);
    pthread_barrierattr_init(&barrier);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->turn, &barrier, WORKERS + 1);
}

int main(UNUSED int argc, char **argv)
{
    is_rwlock = strcmp(argv[1], "rwlock") == 0;
    if (strcmp(argv[2], "worker") == 0) {
        shared = map_file(PAGE_BYTES);
        return work();
    }
    int segment = strcmp(argv[2], "segment") ? -1 : shmget(IPC_PRIVATE, PAGE_BYTES, 0600);
    shared = segment < 0 ? map_file(0) : shmat(segment, NULL, 0);
    CHECK(segment < 0 || shmctl(segment, IPC_RMID, NULL) == 0);
    make_locks();
    pid_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        if ((workers[i] = fork()) != 0)
            continue;
        if (segment < 0)
            execl(argv[0], argv[0], argv[1], "worker", NULL);
        shared = shmat(segment, NULL, 0);
        _exit(work());
    }
    for (int round = 0; round < 2; round++) {
        compact_journal();
        pthread_barrier_wait(&shared->turn);
    }
    for (int i = 0; i < WORKERS; i++)
        reap(workers[i], 0);
}
