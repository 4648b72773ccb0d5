// about: A library's constructor computes for 400 ms, and calls nothing that has a hook. The program itself does nothing.
// truth: The run takes at least 400 ms, and build_tables has nearly all of it.
// plugin: libtables.so -DLIBRARY
// flags: -L. -ltables -Wl,-rpath,$ORIGIN
// exit: 0
// env: LIBTRACE_CPU=1
// report: .duration_ns / 1e6 | if . > 350 then "whole" else round end => whole
// report: .time.running_ns / 1e6 | if . > 350 and . < 700 then "whole" else round end => whole
// report: .top.cpu[0].function => build_tables
#include "tests/cases/compute.h"

#ifdef LIBRARY
__attribute__((constructor)) static void build_tables(void)
{
    COMPUTE(400);
}
int look_up(void)
{
    return 0;
}
#else
int look_up(void);
int main(void)
{
    return look_up();
}
#endif
