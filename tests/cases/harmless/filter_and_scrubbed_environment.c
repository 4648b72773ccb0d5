// about: A confined launcher executes a program with only LD_PRELOAD left in its environment.
// exit: 0
#include <string.h>

#include "tests/cases/sandbox.h"

int main(int count, char **words)
{
    if (count > 1) {
        SAY("started");
        return 0;
    }
    char **preload = environ;
    while (*preload && strncmp(*preload, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
        preload++;
    CONFINE(KILL(SYS_fallocate), KILL(SYS_getppid), KILL(SYS_clone), KILL(SYS_clock_gettime),
            RETURN(SECCOMP_RET_ALLOW));
    return execle(words[0], words[0], "confined", NULL, (char *[]){*preload, NULL});
}
