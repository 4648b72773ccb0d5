/* For the stress test of attaching: work that checks its own results, until SIGTERM.
 *
 *     restless alone      one thread does all kinds of work in turn, under a timer's signals
 *     restless busy       a thread for each kind, and none that waits
 *     restless waiting    the same, beside a main thread that waits in epoll */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/time.h>

#include "tests/cases/serving.h"

static volatile sig_atomic_t is_stopping;

static void allocate(void)
{
    static __thread unsigned char *blocks[64];
    static __thread unsigned turn;
    for (int i = 0; i < 200; i++, turn++) {
        unsigned char **block = &blocks[turn % 64];
        size_t bytes = turn % 7 ? 16 + turn % 500 : 5000 + turn % 200000;
        CHECK(!*block || (**block == turn % 64 && (*block)[15] == turn % 64));
        if (turn % 3)
            free(*block), *block = NULL;
        *block = realloc(*block, bytes);
        CHECK(*block);
        memset(*block, (int)(turn % 64), 16);
    }
}

static void lock(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static volatile int inside;
    for (int i = 0; i < 500; i++) {
        CHECK(pthread_mutex_lock(&mutex) == 0 && ++inside == 1);
        churn(2);
        CHECK(--inside == 0 && pthread_mutex_unlock(&mutex) == 0);
    }
}

static void *churn_briefly(void *value)
{
    churn(10);
    return value;
}

static void start_thread(void)
{
    CHECK(join(start(churn_briefly, (void *)&is_stopping)) == &is_stopping);
}

static void fork_child(void)
{
    pid_t child = fork();
    if (child == 0)
        churn(20), _exit(3);
    reap(child, 3);
}

static void load(void)
{
    void *library = dlopen("libresolv.so.2", RTLD_LAZY);
    CHECK(library);
    unsigned (*get)(const unsigned char *) = dlsym(library, "ns_get16");
    CHECK(get && get((const unsigned char[]){1, 2}) == 258 && dlclose(library) == 0);
    CHECK(!dlopen("./missing.so", RTLD_NOW) && dlerror());
}

/* The sums stay in registers, as wide as the processor has them. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
compute(void)
{
    enum { STEPS = 100000, LANES = 8 };
    typedef double vector __attribute__((vector_size(LANES * sizeof(double))));
    vector step = {1, 2, 3, 4, 5, 6, 7, 8}, sum = {0}, sum_of_sums = {0};
    long double slow_sum = 0;
    errno = EDOM;
    for (int i = 0; i < STEPS; i++)
        sum += step, sum_of_sums += sum, slow_sum += 0.5L;
    CHECK(*(volatile int *)&errno == EDOM && slow_sum == STEPS * 0.5L);
    for (int i = 0; i < LANES; i++)
        CHECK(sum_of_sums[i] == step[i] * STEPS * (STEPS + 1) / 2);
}

static void print(void)
{
    char line[16];
    FILE *file = tmpfile();
    CHECK(file && fputs("line\n", file) >= 0 && fseek(file, 0, SEEK_SET) == 0);
    CHECK(fgets(line, sizeof line, file) && !strcmp(line, "line\n") && fclose(file) == 0);
}

static void (*const kinds[])(void) = {allocate, lock,  lock,         fork_child,
                                      load,     print, start_thread, compute};
enum { KINDS = sizeof kinds / sizeof *kinds };

static void *repeat(void *kind)
{
    for (int turn = 0; !is_stopping; turn++) {
        kinds[(uintptr_t)kind]();
        if (turn % 8 == 0)
            sched_yield();
    }
    return NULL;
}

/* It spends its time where a stop would seem safe, perhaps on top of malloc. */
static void on_timer(int number)
{
    for (volatile int i = 0; i < 20000 * number / SIGALRM; i++)
        continue;
}

static void on_order(int number)
{
    is_stopping = number;
}

static void work_alone(void)
{
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    for (unsigned turn = 0; !is_stopping; turn++)
        if (kinds[turn % KINDS] != start_thread)
            kinds[turn % KINDS]();
}

/* From glibc 2.41 on, fork blocks signals for a moment. A SIGCHLD then wakes another thread. */
static bool may_be_interrupted(void)
{
    return strverscmp(gnu_get_libc_version(), "2.41") >= 0;
}

static void work_together(bool waits)
{
    pthread_t threads[KINDS];
    int count = waits ? KINDS : KINDS - 1, events = epoll_create1(0);
    /* Otherwise the order could wake this thread, and then be taken by another. */
    sigset_t order;
    sigemptyset(&order);
    sigaddset(&order, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &order, NULL);
    for (int i = 0; i < count; i++)
        threads[i] = start(repeat, (void *)(uintptr_t)i);
    pthread_sigmask(SIG_UNBLOCK, &order, NULL);
    while (waits && !is_stopping)
        CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 3) == 0 || is_stopping ||
              may_be_interrupted());
    repeat((void *)(KINDS - 1));
    while (count--)
        join(threads[count]);
}

int main(int count, char **words)
{
    CHECK(count == 2);
    (void)!nice(10); /* it never rests, and must leave time for the attach */
    signal(SIGTERM, on_order);
    be_ready();
    SAY("ready");
    if (strcmp(words[1], "alone") == 0)
        work_alone();
    else
        work_together(strcmp(words[1], "waiting") == 0);
    SAY("done");
}
