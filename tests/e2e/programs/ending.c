/* Leaks 20,000 bytes, writes 5 bytes to "last", and ends as its argument says. With "wait" it says
 * "ready" and exits with 0 at the end of its input. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "tests/cases/case.h"

NOINLINE void leak_before_end(void)
{
    CHECK(sink = malloc(20000));
}

NOINLINE void wait_for_input(void)
{
    char byte;
    SAY("ready");
    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
}

/* The daemon leaks once the root has gone and its input has ended. */
static void leave_daemon(void)
{
    pid_t child = fork();
    if (child) {
        reap(child, 0);
        return;
    }
    CHECK(setsid() > 0);
    if (fork() == 0) {
        close(STDERR_FILENO);
        wait_for_input();
        leak_before_end();
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    const char *how = argv[1];
    if (strcmp(how, "subreaper") == 0)
        CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && execvp(argv[2], argv + 2) == 0);
    signal(SIGINT, SIG_DFL);
    churn(100);
    leak_before_end();
    CHECK(write(creat("last", 0644), "words", 5) == 5);

    if (strcmp(how, "exit") == 0)
        exit(3);
    if (strcmp(how, "_exit") == 0)
        _exit(4);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(5);
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "fault") == 0)
        *(volatile char *)main = 0;
    if (strcmp(how, "wait") == 0)
        wait_for_input();
    if (strcmp(how, "daemon") == 0)
        leave_daemon();
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    return 0;
}
