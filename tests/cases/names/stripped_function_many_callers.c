// about: One function of a stripped library is called from six places. It is one row, not six.
// truth: It takes 900 ms of thread time, and tidy_up 300 ms. The library's .eh_frame gives its bounds.
// plugin: libcodec.so -DLIBRARY -s
// flags: -L. -lcodec -Wl,-rpath,$ORIGIN
// exit: 0
// env: LIBTRACE_CPU=1
// report: [.top.cpu[] | select((.function | startswith("libcodec.so+0x")) and .time_ns > 60e6)] | length => 1
// report: .top.cpu[0] | (.function | startswith("libcodec.so+0x")) and .time_ns > 600e6 => true
#include "tests/cases/compute.h"

#ifdef LIBRARY
static void find_matches(int ms)
{
    COMPUTE(ms);
}
void (*codec_step)(int) = find_matches;
#else
extern void (*codec_step)(int);

NOINLINE void tidy_up(void)
{
    COMPUTE(300);
}

int main(void)
{
    codec_step(150);
    codec_step(150);
    codec_step(150);
    codec_step(150);
    codec_step(150);
    codec_step(150);
    tidy_up();
}
#endif
