// about: A server with nothing to do uses a whole core. Which function spins?
// exit: 0
// finding: spin serve_clients
// truth: A client has hung up, and serve_clients keeps its descriptor in the poll set. Every poll returns at once, and nothing is read or written.
// decoys: report_status wakes every 20 ms, which is healthy.
#include <poll.h>

#include "tests/cases/case.h"
#include "tests/cases/compute.h"

volatile int stopping;

NOINLINE void *report_status(UNUSED void *arg)
{
    while (!stopping)
        poll(NULL, 0, 20);
    return NULL;
}

NOINLINE void serve_clients(int client)
{
    struct pollfd p = {client, POLLIN, 0};
    for (double end = thread_ms() + 600; thread_ms() < end;) {
        char request[64];
        CHECK(poll(&p, 1, 1000) >= 0);
        if (p.revents & POLLIN)
            CHECK(read(p.fd, request, sizeof request) > 0);
    }
}

int main(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], "hello", 5) == 5 && close(ends[1]) == 0);
    pthread_t reporter = start(report_status, NULL);
    serve_clients(ends[0]);
    stopping = 1;
    join(reporter);
    SAY("stopped");
}
