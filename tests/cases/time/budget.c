// about: One thread computes for 0.3 s, sleeps for 0.4 s, and waits 0.2 s for a pipe. Its time adds up.
// exit: 0
// report: .processes[0].time | map_values(. / 1e6) | (.running_ns - 300 | fabs) < 40, .wait_ns > 340, .io_ns > 140, .lock_ns < 5 => true true true true
// report: .processes[0] | ((.time | .running_ns + .runnable_ns + .io_ns + .lock_ns + .wait_ns + .other_ns) / .duration_ns - 1 | fabs) < 0.05 => true
#include "tests/cases/await.h"
#include "tests/cases/compute.h"

int main(void)
{
    int ends[2];
    char byte;
    COMPUTE(300);
    CHECK(usleep(400000) == 0 && pipe(ends) == 0);
    pid_t child = fork();
    if (!child) {
        AWAIT(sleeps(getppid()));
        _exit(usleep(200000) || write(ends[1], "x", 1) != 1);
    }
    CHECK(read(ends[0], &byte, 1) == 1);
    reap(child, 0);
}
