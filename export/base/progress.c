#include "export/base/progress.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    pthread_t thread;
    const char *stage; /* NULL when there is no thread, or it should stop */
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};

static void *draw_each_second(void *unused)
{
    struct timespec next;
    clock_gettime(CLOCK_REALTIME, &next);
    int seconds = 0;
    pthread_mutex_lock(&progress.lock);
    for (next.tv_sec++; progress.stage;)
        if (pthread_cond_timedwait(&progress.ended, &progress.lock, &next) && progress.stage) {
            fprintf(stderr, "\rlibtrace: %s (%d s)\033[K", progress.stage, ++seconds);
            next.tv_sec++;
        }
    pthread_mutex_unlock(&progress.lock);
    if (seconds)
        fputs("\r\033[K", stderr);
    return unused;
}

void progress_show(const char *stage)
{
    if (!isatty(STDERR_FILENO))
        return;
    /* For a stack of its own making libc calls madvise, which the program's filter may kill for. */
    static char stack[256 << 10] __attribute__((aligned(64)));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    pthread_mutex_lock(&progress.lock);
    if (progress.stage ||
        pthread_create(&progress.thread, &attributes, draw_each_second, NULL) == 0)
        progress.stage = stage;
    pthread_mutex_unlock(&progress.lock);
    pthread_attr_destroy(&attributes);
}

void progress_end(void)
{
    pthread_mutex_lock(&progress.lock);
    bool running = progress.stage;
    progress.stage = NULL;
    pthread_cond_signal(&progress.ended);
    pthread_mutex_unlock(&progress.lock);
    if (running)
        pthread_join(progress.thread, NULL);
}
