// about: A helper is hot because one caller calls it for each pair. Another function only copies.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[] | select(.function == "contains") | .caller.function, .caller.time_ns > 0.6 * .time_ns, .inside => dedupe true null
// report: .top.cpu[] | select(.function == "copy_frame") | .inside.function | test("mem(cpy|move)") => true
#include "tests/cases/compute.h"
#include <string.h>

static char frames[2][1 << 18];
static volatile size_t frame_bytes = sizeof *frames;

NOINLINE void contains(void)
{
    for (volatile int i = 0; i < 500000; i++)
        continue;
}

NOINLINE void dedupe(void)
{
    for (double end = thread_ms() + 200; thread_ms() < end;)
        contains();
}

NOINLINE void validate(void)
{
    for (double end = thread_ms() + 20; thread_ms() < end;)
        contains();
}

NOINLINE void copy_frame(void)
{
    for (double end = thread_ms() + 100; thread_ms() < end;)
        for (int i = 0; i < 100; i++)
            sink = memcpy(frames[0], frames[1], frame_bytes);
}

int main(void)
{
    dedupe();
    validate();
    copy_frame();
}
