// about: The counters in this gateway burn CPU. All take a spin lock through wrappers whose names say nothing.
// exit: 0
// finding: contention rebalance
// truth: it computes for 5 ms under the lock, and unlocks by a tail call.
// decoys: count_packet takes the lock thousands of times as often.
#include <stdatomic.h>
#include <time.h>

#include "tests/cases/case.h"

pthread_spinlock_t counters_lock;
atomic_int done;
long packets;

NOINLINE void begin_update(void)
{
    CHECK(pthread_spin_lock(&counters_lock) == 0);
}

NOINLINE void end_update(void)
{
    pthread_spin_unlock(&counters_lock);
}

static long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

NOINLINE void compute(long duration_us)
{
    for (long end = now_us() + duration_us; now_us() < end;)
        continue;
}

NOINLINE void count_packet(void)
{
    begin_update();
    packets++;
    end_update();
}

NOINLINE void rebalance(void)
{
    begin_update();
    compute(5000);
    end_update();
}

NOINLINE void *receive(void *unused)
{
    for (; !done; usleep(100))
        for (int i = 0; i < 100; i++)
            count_packet();
    return unused;
}

int main(void)
{
    pthread_spin_init(&counters_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_t receiver = start(receive, NULL);
    for (int round = 0; round < 60; round++) {
        usleep(2000);
        rebalance();
    }
    done = 1;
    join(receiver);
}
