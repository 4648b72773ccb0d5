/* stress ENDING MICROSECONDS: threads print, allocate, lock, fork, vfork and spawn, until the
 * program ends in that way after that long. With the ending `wait`, it is left to a signal. */
#include <signal.h>
#include <spawn.h>
#include <string.h>

#include "tests/cases/case.h"

enum { BY_RETURN = 10, BY_EXIT, BY_UNDERSCORE_EXIT, BY_QUICK_EXIT };

static char *child_words[] = {NULL, "child", NULL};
static const char *ending;
static useconds_t lifetime_us;
static FILE *log_file;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

/* A child that starts while its parent exits must be as easy to end as any other. */
static int check_signals(void)
{
    struct sigaction action;
    sigset_t blocked;
    CHECK(sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGTERM));
    return 0;
}

static void print(void)
{
    fputs("a line of the log\n", log_file);
}

static void flush_all(void)
{
    FILE *file = fopen("/dev/null", "w");
    CHECK(file && fputs("a line\n", file) >= 0);
    fflush(NULL);
    fclose(file);
}

static void allocate(void)
{
    churn(100);
}

static void lock_and_signal(void)
{
    pthread_mutex_lock(&mutex);
    churn(2);
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
}

static void lock_and_wait(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void fork_child(void)
{
    pid_t child = fork();
    if (!child) {
        churn(10);
        _exit(check_signals());
    }
    reap(child, 0);
}

static void vfork_child(void)
{
    pid_t child = vfork();
    if (!child) {
        for (int fd = 100; fd < 164; fd++)
            close(fd);
        execv(child_words[0], child_words);
        _exit(127);
    }
    reap(child, 0);
}

static void spawn_child(void)
{
    pid_t child;
    CHECK(posix_spawn(&child, child_words[0], NULL, NULL, child_words, environ) == 0);
    reap(child, 0);
}

static void *repeat(void *job)
{
    for (;;) {
        ((void (*)(void))job)();
        sched_yield();
    }
    return NULL;
}

static void *end_later(UNUSED void *unused)
{
    usleep(lifetime_us);
    if (strcmp(ending, "exit") == 0)
        exit(BY_EXIT);
    if (strcmp(ending, "_exit") == 0)
        _exit(BY_UNDERSCORE_EXIT);
    if (strcmp(ending, "quick_exit") == 0)
        quick_exit(BY_QUICK_EXIT);
    if (strcmp(ending, "abort") == 0)
        abort();
    return NULL;
}

int main(int count, char **words)
{
    if (count == 2)
        return check_signals();
    CHECK(count == 3);
    child_words[0] = words[0];
    ending = words[1];
    lifetime_us = strtoul(words[2], NULL, 10);
    log_file = fopen("/dev/null", "w");
    CHECK(log_file && setvbuf(log_file, NULL, _IOLBF, 0) == 0);
    SAY("ready");

    void (*const jobs[])(void) = {print,      print,           flush_all,
                                  allocate,   lock_and_signal, lock_and_wait,
                                  fork_child, vfork_child,     spawn_child};
    pthread_t ender = start(end_later, NULL);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        start(repeat, jobs[i]);
    if (strcmp(ending, "return") != 0)
        repeat(allocate);
    join(ender);
    return BY_RETURN;
}
