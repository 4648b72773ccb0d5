// about: A function that reports on malloc loses its own buffer. Does its name move the blame to its caller?
// exit: 0
// finding: leak report_malloc_stats
// truth: report_malloc_stats returns nothing, so finish_job could not have freed the buffer.
#include "tests/cases/case.h"

NOINLINE void report_malloc_stats(int jobs)
{
    char *text = malloc(70000);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): that is the fault. */
    CHECK(text && write(1, text, sprintf(text, "%d jobs\n", jobs)) > 0);
}

NOINLINE void finish_job(int jobs)
{
    report_malloc_stats(jobs);
    SAY("finished");
}

int main(void)
{
    finish_job(3);
    churn(100);
}
