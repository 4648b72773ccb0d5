/* Loses one block of 100,000 bytes, and then does what each argument says. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/noinline.h"

enum { LOST_BYTES = 100000, HOARD_BYTES = 400 << 20, NOBODY = 65534, NAP_US = 500000 };

static void *volatile latest, *volatile hoard;

NOINLINE static void lose(void)
{
    latest = malloc(LOST_BYTES);
    latest = NULL;
}

/* Overwrites what the calls so far have left below the stack pointer. */
NOINLINE static void wipe_stack(void)
{
    char room[1 << 14];
    explicit_bzero(room, sizeof room);
}

static int obey(const char *word)
{
    if (strcmp(word, "kill") == 0)
        return raise(SIGKILL);
    if (strcmp(word, "term") == 0)
        return raise(SIGTERM);
    if (strcmp(word, "exec") == 0)
        return execlp("true", "true", NULL);
    if (strcmp(word, "nap") == 0)
        return usleep(NAP_US);
    if (strcmp(word, "nobody") == 0)
        return setuid(NOBODY);
    if (strcmp(word, "undumpable") == 0)
        return prctl(PR_SET_DUMPABLE, 0);
    if (strcmp(word, "hoard") == 0)
        return !memset(hoard = malloc(HOARD_BYTES), 1, HOARD_BYTES);
    if (strcmp(word, "wait") == 0)
        return puts("ready") < 0 || fflush(stdout) || getchar() != EOF;
    if (strcmp(word, "_exit") == 0)
        _exit(0);
    if (strcmp(word, "quick_exit") == 0)
        quick_exit(0);
    return 1;
}

int main(int count, char **words)
{
    lose();
    wipe_stack();
    for (int i = 1; i < count; i++)
        if (obey(words[i]))
            return 1;
}
