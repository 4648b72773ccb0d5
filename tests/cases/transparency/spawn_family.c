// about: Starts itself with posix_spawn, system and popen, and checks statuses and output.
// exit: 0
// leak: child_leak 36000
// leak: leak_after_spawns 21000
// except: aarch64: it runs this machine's shell.
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void child_leak(void)
{
    void *p = malloc(12000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_after_spawns(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        child_leak();
        puts(argv[1]);
        return 3;
    }
    pid_t pid;
    char *args[] = {argv[0], "spawned", NULL}, line[64];
    CHECK(posix_spawn(&pid, argv[0], NULL, NULL, args, environ) == 0);
    reap(pid, 3);
    CHECK(setenv("SELF", argv[0], 1) == 0);
    int status = system("\"$SELF\" system");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    FILE *from = popen("\"$SELF\" popen", "r");
    CHECK(from && fgets(line, sizeof line, from) && strcmp(line, "popen\n") == 0);
    CHECK(fgetc(from) == EOF);
    status = pclose(from);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    leak_after_spawns();
    SAY("all three worked");
    return 0;
}
