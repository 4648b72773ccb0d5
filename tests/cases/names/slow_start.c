// about: The program's own constructor computes for 300 ms, before main. The manual's recipe shows it.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[0].function => build_tables
#include "tests/cases/compute.h"

static int is_ready;

__attribute__((constructor)) static void build_tables(void)
{
    is_ready = 1;
    COMPUTE(300);
}

int main(void)
{
    return !is_ready;
}
