/* Processes in which every thread that we see waits. The argument chooses one. */
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>

#include <future>
#include <map>
#include <string>

#include "tests/cases/case.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static pthread_once_t first_once = PTHREAD_ONCE_INIT, second_once = PTHREAD_ONCE_INIT;
static pthread_barrier_t both;
static sem_t done;

NOINLINE void *await_job(void *)
{
    for (pthread_mutex_lock(&lock);;)
        pthread_cond_wait(&has_job, &lock);
}

NOINLINE void await_post(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        continue;
}

NOINLINE void await_result()
{
    std::promise<int> result;
    result.get_future().get();
}

static void post(int)
{
    sem_post(&done);
}

static void load_first(), load_second();

NOINLINE void use_once(pthread_once_t *once)
{
    CHECK(pthread_once(once, once == &first_once ? load_first : load_second) == 0);
}

static void load_first()
{
    pthread_barrier_wait(&both);
    use_once(&second_once);
}

static void load_second()
{
    pthread_barrier_wait(&both);
    use_once(&first_once);
}

NOINLINE int colours();

NOINLINE int fonts()
{
    static int count = (pthread_barrier_wait(&both), colours());
    return count;
}

NOINLINE int colours()
{
    static int count = (pthread_barrier_wait(&both), fonts());
    return count;
}

static void start_hidden_thread()
{
    timer_t timer;
    struct sigevent event = {};
    event.sigev_notify = SIGEV_THREAD;
    event.sigev_notify_function = [](sigval) { post(0); };
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

static sem_t *named_semaphore()
{
    std::string name = "/libtrace-test-" + std::to_string(getpid());
    sem_t *semaphore = sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 0);
    CHECK(semaphore != SEM_FAILED && sem_unlink(name.c_str()) == 0);
    return semaphore;
}

static void read_silent_pipe()
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0 && read(ends[0], &byte, 1) == 1);
}

static void await_signal()
{
    sigset_t set = {};
    int number;
    sigaddset(&set, SIGUSR1);
    sigwait(&set, &number);
}

static void await_deadline()
{
    struct timespec deadline = {time(nullptr) + 1000, 0};
    sem_timedwait(&done, &deadline);
}

/* To us this looks like computing. */
static void compute()
{
    syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr);
}

/* clang-format off */
static const std::map<std::string, void (*)()> modes = {
    {"joined", [] { join(start(await_job, nullptr)); }},
    {"handled", [] { signal(SIGTERM, post); join(start(await_job, nullptr)); }},
    {"main_left", [] { pthread_exit(nullptr); }},
    {"unposted", [] { await_post(&done); }},
    {"future", await_result},
    {"recursive_once", [] { pthread_barrier_init(&both, nullptr, 1); start([](void *) { return use_once(&first_once), sink; }, nullptr); pause(); }},
    {"crossed_once", [] { start([](void *) { return use_once(&first_once), sink; }, nullptr); use_once(&second_once); }},
    {"crossed_statics", [] { start([](void *) { return fonts(), sink; }, nullptr); colours(); }},
    {"handler_posts", [] { signal(SIGTERM, post); await_post(&done); }},
    {"hidden_thread", [] { start_hidden_thread(); await_post(&done); }},
    {"other_process", [] { await_post(named_semaphore()); }},
    {"reads", read_silent_pipe},
    {"polls", [] { poll(nullptr, 0, -1); }},
    {"sigwait", await_signal},
    {"deadline", await_deadline},
    {"computes", compute},
};
/* clang-format on */

int main(int, char **argv)
{
    CHECK(sem_init(&done, 0, 0) == 0 && pthread_barrier_init(&both, nullptr, 2) == 0);
    for (int i = 0; i < 3; i++)
        start(await_job, nullptr);
    modes.at(argv[1])();
}
