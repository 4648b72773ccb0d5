// about: Allocates in thread_local destructors, in every round of key destructors, and in threads that libc starts for a timer and for asynchronous I/O.
// exit: 0
// leak: leak_in_thread_local 200000
// leak: leak_in_key_destructor 840000
// leak: leak_in_libc_thread 44000
#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>

#include "tests/cases/case.h"

extern "C" {
NOINLINE void leak_in_thread_local(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_key_destructor(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_libc_thread(void)
{
    void *p = malloc(22000);
    CHECK(p);
    sink = p;
}
}

static pthread_key_t key;
static sem_t notified;

static thread_local struct local {
    ~local()
    {
        leak_in_thread_local();
    }
} local;

static void destroy(void *rounds)
{
    leak_in_key_destructor();
    pthread_setspecific(key, (void *)((long)rounds - 1));
}

static void *worker(void *arg)
{
    sink = &local;
    pthread_setspecific(key, (void *)4);
    return arg;
}

static void notify(sigval)
{
    leak_in_libc_thread();
    sem_post(&notified);
}

int main()
{
    CHECK(pthread_key_create(&key, destroy) == 0 && sem_init(&notified, 0, 0) == 0);
    for (int i = 0; i < 10; i++)
        join(start(worker, NULL));

    static aiocb request;
    request.aio_sigevent.sigev_notify = SIGEV_THREAD;
    request.aio_sigevent.sigev_notify_function = notify;
    timer_t timer;
    itimerspec soon = {{0, 0}, {0, 1000}};
    CHECK(timer_create(CLOCK_MONOTONIC, &request.aio_sigevent, &timer) == 0);
    CHECK(timer_settime(timer, 0, &soon, NULL) == 0 && sem_wait(&notified) == 0);
    request.aio_fildes = open("/dev/null", O_RDONLY);
    CHECK(aio_read(&request) == 0 && sem_wait(&notified) == 0);
    SAY("all ran");
    return 0;
}
