// about: One thread starts children and maps memory, while another waits in epoll. Nobody handles SIGCHLD.
// exit: 0
// truth: The kernel drops that signal unless its thread has blocked it. Then it would end the wait with EINTR.
// except: newest: its own fork blocks signals for a moment.
// except: aarch64: qemu has handlers of its own.
#include <sys/epoll.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

enum { CHILDREN = 300 };

static _Atomic int is_done;

static void *start_children(UNUSED void *arg)
{
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        while (waitpid(child, NULL, WNOHANG) == 0)
            munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    }
    is_done = 1;
    return NULL;
}

int main(void)
{
    int events = epoll_create1(0), interruptions = 0;
    pthread_t parent = start(start_children, NULL);
    while (!is_done)
        interruptions += epoll_wait(events, &(struct epoll_event){0}, 1, 20) < 0;
    join(parent);
    printf("%d interruptions\n", interruptions);
}
