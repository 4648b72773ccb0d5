/* titled TITLE PATH: a forked worker takes that title, loses a block and opens PATH again and again
 * without closing it. It then says "ready", and both wait for the end of their input. */
#include <fcntl.h>
#include <string.h>

#include "tests/cases/case.h"

enum { LOST_BYTES = 300000, DESCRIPTORS = 200 };

NOINLINE static void lose(void)
{
    sink = malloc(LOST_BYTES);
    sink = NULL;
}

NOINLINE static void forget_to_close(const char *path)
{
    CHECK(open(path, O_WRONLY | O_CREAT, 0600) >= 0);
}

/* Overwrites what the calls so far have left below the stack pointer. */
NOINLINE static void wipe_stack(void)
{
    char room[1 << 14];
    explicit_bzero(room, sizeof room);
}

int main(int count, char **words)
{
    CHECK(count == 3);
    pid_t worker = fork();
    if (worker)
        return reap(worker, 0), 0;
    char title[256], path[256];
    snprintf(title, sizeof title, "%s", words[1]);
    snprintf(path, sizeof path, "%s", words[2]);
    strncpy(words[0], title, words[2] + strlen(words[2]) - words[0]);
    lose();
    wipe_stack();
    for (int i = 0; i < DESCRIPTORS; i++, usleep(500))
        forget_to_close(path);
    SAY("ready");
    return getchar() != EOF;
}
