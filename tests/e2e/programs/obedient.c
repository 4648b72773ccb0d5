/* Says "ready", and then a line for each signal that it gets and each order on its input. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "tests/cases/case.h"

static const char *who = "got";

static void say_signal(int number, siginfo_t *info, void *context UNUSED)
{
    int saved_errno = errno;
    char line[64]; /* dprintf would call malloc, which the signal may have interrupted */
    int length = info->si_code == SI_QUEUE ? snprintf(line, sizeof line, "%s %d with %d\n", who,
                                                      number, info->si_value.sival_int)
                                           : snprintf(line, sizeof line, "%s %d\n", who, number);
    CHECK(write(1, line, length) == length);
    errno = saved_errno;
}

/* An ignored signal stays ignored, as shells and servers leave it. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_sigaction = say_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
                     old;
    sigfillset(&action.sa_mask);
    const int numbers[] = {SIGHUP,  SIGINT,   SIGQUIT,  SIGUSR1, SIGALRM,
                           SIGTERM, SIGWINCH, SIGRTMIN, SIGRTMAX};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
}

/* It stays in the group, and says which signals it gets. */
static int start_child(void)
{
    int ready[2];
    CHECK(pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        who = "child got";
        close(ready[1]);
        for (;;)
            pause();
    }
    close(ready[1]);
    CHECK(read(ready[0], &(char){0}, 1) == 0);
    return child;
}

static int obey(const char *order)
{
    if (!strcmp(order, "pid"))
        return getpid();
    if (!strcmp(order, "child"))
        return start_child();
    if (!strcmp(order, "group"))
        return setpgid(0, 0);
    if (!strcmp(order, "session"))
        return setsid() < 0 ? -1 : 0;
    if (!strcmp(order, "leads"))
        return getpgrp() == getpid();
    if (!strcmp(order, "foreground"))
        return tcgetpgrp(0) == getpgrp();
    if (!strcmp(order, "signal own group"))
        return kill(0, SIGUSR1);
    if (!strcmp(order, "close stderr"))
        return close(2);
    exit(!strcmp(order, "quit") ? 7 : 8);
}

int main(void)
{
    catch_signals();
    SAY("ready");
    for (char order[64]; fgets(order, sizeof order, stdin);) {
        order[strcspn(order, "\n")] = '\0';
        dprintf(1, "%s: %d\n", order, obey(order));
    }
}
