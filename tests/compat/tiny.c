/* The program of the stored traces, which tests/compat/record runs. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/libtrace.h"

static void *volatile kept;

static void *leak(void *unused)
{
    LIBTRACE_FLOPS("leak", 1000);
    kept = malloc(5000);
    return unused;
}

int main(void)
{
    libtrace_start("all");
    pthread_t thread;
    if (pthread_create(&thread, NULL, leak, NULL) || pthread_join(thread, NULL))
        return 1;
    LIBTRACE_COUNTER_SET("level", 2.5);
    uint64_t now = libtrace_now();
    libtrace_track_name(1, "queue");
    libtrace_event_complete(1, "device", "job", now, now + 700);
    return write(open("/dev/null", O_WRONLY), "tiny", 4) != 4;
}
