// about: A mixer wakes at every round 20 ms, in step with the kernel's tick, and is done before the next. Now and then it saves.
// truth: mix_audio takes 400 ms and save_take 160 ms. Time that no sample saw must not go to whichever function is sampled next.
// note: A busy machine breaks the step, and makes the error smaller.
// slow: it takes 8 s
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[] | select(.function == "save_take") | .time_ns / 1e6 | if . < 225 then "fair" else round end => fair
// report: ([.top.cpu[].time_ns] | add) + .unsampled_ns | . > 450e6 => true
#include "tests/cases/compute.h"

#define PERIOD_NS 20000000LL
#define SPIN(ms)                                                \
    for (double end_ = thread_ms() + (ms); thread_ms() < end_;) \
        for (volatile int spin_ = 0; spin_ < 30000; spin_++)

NOINLINE void mix_audio(void)
{
    SPIN(1);
}
NOINLINE void save_take(void)
{
    SPIN(16);
}

int main(void)
{
    for (int i = 1; i <= 400; i++) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        long long next = ((now.tv_sec * 1000000000LL + now.tv_nsec) / PERIOD_NS + 1) * PERIOD_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){next / 1000000000, next % 1000000000}, NULL);
        mix_audio();
        if (i % 40 == 0)
            save_take();
    }
}
