// about: Three functions take 60%, 30% and 10% of two seconds, the second on a thread that blocks every signal.
// exit: 0
// env: LIBTRACE_CPU=1
// finding: none
// report: .top.cpu[0:3][].function => render_page parse_request write_index
// report: [.top.cpu[0:3][].time_ns / 1e6] | (.[0] - 1200 | fabs) < 150 and (.[1] - 600 | fabs) < 100 => true
// sql: select count(*) > 100 from perf_sample where callsite_id is not null => 1
#include <signal.h>

#include "tests/cases/compute.h"

NOINLINE void render_page(void)
{
    COMPUTE(120);
}
NOINLINE void write_index(void)
{
    COMPUTE(20);
}

NOINLINE void *parse_request(UNUSED void *unused)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    COMPUTE(600);
    return NULL;
}

int main(void)
{
    pthread_t parser = start(parse_request, NULL);
    for (int i = 0; i < 10; i++)
        render_page(), write_index();
    join(parser);
}
