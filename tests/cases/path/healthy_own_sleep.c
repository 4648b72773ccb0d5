// about: A parent pauses, and then collects what a child and a thread finished long before. It waited for neither.
// exit: 0
// finding: none
// report: .critical_path.parts[0] | .function, .time_ns > 2700e6 => let_disks_settle true
// report: [.critical_path.parts[] | select(.function == "fetch_index" or .function == "warm_cache").time_ns] | add < 100e6 => true
// truth: The run takes 3 s because of let_disks_settle. The read, the waitpid and the join all return at once.
// decoys: The child writes and exits during that sleep, and so does the thread.
#include "tests/cases/case.h"

NOINLINE void fetch_index(int fd)
{
    CHECK(usleep(700000) == 0 && write(fd, "", 1) == 1);
}
NOINLINE void let_disks_settle(void)
{
    CHECK(usleep(3000000) == 0);
}

NOINLINE void *warm_cache(void *arg)
{
    CHECK(usleep(900000) == 0);
    return arg;
}

int main(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t pid = fork();
    if (!pid) {
        fetch_index(ends[1]);
        _exit(0);
    }
    pthread_t thread = start(warm_cache, NULL);
    let_disks_settle();
    CHECK(read(ends[0], &(char){0}, 1) == 1);
    reap(pid, 0);
    join(thread);
    SAY("done");
}
