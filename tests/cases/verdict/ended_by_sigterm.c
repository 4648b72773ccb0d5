// about: A server without a signal handler is stopped in the usual way. Its parent and the program see nothing new.
// env: LIBTRACE_LEAKS=all
// exit: signal 15
// finding: leak load_certificate
// report: .findings[] | .function, .bytes => load_certificate 70000
// report: .processes[0] | .heap.unreachable_bytes, .heap.not_scanned => 70000 null
// report: .processes[0] | .end, .signal => signal 15
// truth: One block is lost. The two others are held by the stacks of threads that were asleep at the end.
#include <signal.h>
#include <string.h>

#include "tests/cases/await.h"

static _Atomic pid_t server;

NOINLINE void load_certificate(void)
{
    sink = calloc(1, 70000), sink = NULL;
}
NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

NOINLINE void *serve(UNUSED void *arg)
{
    void *volatile buffer = calloc(1, 50000);
    server = own_tid();
    while (buffer)
        pause();
    return NULL;
}

int main(void)
{
    void *volatile settings = calloc(1, 30000);
    load_certificate();
    wipe_stack();
    start(serve, NULL);
    struct sigaction action;
    CHECK(sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0);
    AWAIT(server && sleeps(server));
    SAY("serving");
    kill(getpid(), SIGTERM);
    while (settings)
        pause();
}
