/* Does one thing COUNT times, says "ready", and exits at the end of its input.
 *
 *   usage: scale rounds|processes|threads|blocks|stacks COUNT
 */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>

#include "tests/cases/case.h"

enum { LEAK_BYTES = 5000, SMALL_BYTES = 8, PATH_BITS = 20, THREADS_AT_ONCE = 100 };

NOINLINE void *leak_one(void *unused)
{
    CHECK(sink = malloc(LEAK_BYTES));
    return unused;
}

NOINLINE void leak_small(void)
{
    CHECK(sink = malloc(SMALL_BYTES));
}

static void rounds(long count)
{
    int fd = open("/dev/null", O_WRONLY);
    leak_one(NULL);
    for (long i = 0; i < count; i++) {
        churn(2);
        CHECK(write(fd, "round", 5) == 5);
    }
}

static void processes(long count)
{
    for (long i = 0; i < count; i++) {
        pid_t pid;
        char *arguments[] = {"scale", NULL};
        CHECK(posix_spawn(&pid, "/proc/self/exe", NULL, NULL, arguments, environ) == 0);
        reap(pid, 0);
    }
}

static void threads(long count)
{
    pthread_t running[THREADS_AT_ONCE];
    for (long i = 0; i < count + THREADS_AT_ONCE; i++) {
        if (i >= THREADS_AT_ONCE)
            join(running[i % THREADS_AT_ONCE]);
        if (i < count)
            running[i % THREADS_AT_ONCE] = start(leak_one, NULL);
    }
}

static void blocks(long count)
{
    for (long i = 0; i < count; i++)
        leak_small();
}

static void descend(long path, int bits);

static NOINLINE void go_left(long path, int bits)
{
    descend(path, bits);
}

static NOINLINE void go_right(long path, int bits)
{
    descend(path, bits);
}

/* Each path is another stack. Its highest bit is outermost, so that stacks share their roots. */
static void descend(long path, int bits)
{
    if (bits)
        (path >> (bits - 1) & 1 ? go_right : go_left)(path, bits - 1);
    else
        leak_small();
}

static void stacks(long count)
{
    for (long path = 0; path < count; path++)
        descend(path, PATH_BITS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } jobs[] = {{"rounds", rounds},
                {"processes", processes},
                {"threads", threads},
                {"blocks", blocks},
                {"stacks", stacks}};
    if (argc < 3) {
        leak_one(NULL);
        return 0;
    }
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(argv[1], jobs[i].name) == 0)
            jobs[i].run(strtol(argv[2], NULL, 10));
    char byte;
    SAY("ready");
    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
    return 0;
}
