// about: One worker of this pre-forking server keeps being SIGKILLed for using too much memory. Which function makes it grow?
// exit: 0
// finding: growth remember_session
// truth: the second worker (fork, no exec) holds 24000 x 2016 B = 48 MB when it is killed; all still reachable, each block under 4096 B.
// decoys: load_templates puts 16 MiB in the parent, which every worker inherits; render_page churns 64 KiB buffers; the parent exits 0.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/noinline.h"

struct session {
    struct session *next;
    long id;
    char state[2000];
};
struct session *sessions;
char *templates;

NOINLINE void load_templates(void)
{
    if (!(templates = malloc(16 << 20)))
        abort();
    memset(templates, 't', 16 << 20);
}

NOINLINE void render_page(long id)
{
    char *page = malloc(64 << 10);
    if (!page)
        abort();
    memcpy(page, templates + id, 1024);
    asm volatile("" : : "r"(page) : "memory");
    free(page);
    asm volatile("");
}

NOINLINE void remember_session(long id)
{
    struct session *s = malloc(sizeof *s);
    if (!s)
        abort();
    memset(s->state, 's', sizeof s->state);
    s->id = id;
    s->next = sessions;
    sessions = s;
}

NOINLINE void worker_main(int n, int alarm_fd)
{
    for (long id = 0; id < 24000; id++) {
        render_page(id);
        if (n == 1)
            remember_session(id);
        if (id % 200 == 0)
            usleep(1000);
    }
    if (n != 1)
        _exit(0);
    if (write(alarm_fd, "!", 1) != 1)
        _exit(1); /* over its limit: the parent plays the OOM killer */
    for (;;)
        pause();
}

int main(void)
{
    int alarm_pipe[2], status;
    pid_t pid[3];
    char c;
    load_templates();
    if (pipe(alarm_pipe))
        return 1;
    for (int n = 0; n < 3; n++) {
        if ((pid[n] = fork()) < 0)
            return 1;
        if (pid[n] == 0)
            worker_main(n, alarm_pipe[1]);
    }
    close(alarm_pipe[1]);
    if (read(alarm_pipe[0], &c, 1) == 1)
        kill(pid[1], SIGKILL);
    for (int n = 0; n < 3; n++)
        if (waitpid(pid[n], &status, 0) > 0 && WIFSIGNALED(status))
            printf("worker %d killed by signal %d\n", n, WTERMSIG(status));
    free(templates);
    return 0;
}
