// about: A program computes, and then hangs in a read until it is killed. Its time still adds up.
// kill: 2
// exit: signal 9
// report: .processes[0] | (.time.running_ns / 1e6 - 100 | fabs) < 30, .time.other_ns < .time.io_ns / 4 => true true
// report: .processes[0] | ((.time | add - .system_ns) / .duration_ns - 1 | fabs) < 0.01 => true
#include "tests/cases/compute.h"

int main(void)
{
    int ends[2];
    char byte;
    COMPUTE(100);
    return pipe(ends) || read(ends[0], &byte, 1);
}
