// about: Makes a call that the kernel rejects in multi-threaded processes and counts its own threads.
// exit: 0
// leak: leak_after_unshare 20000
// except: oldest: __libc_single_threaded came with glibc 2.32.
// except: aarch64: qemu-user has a thread of its own.
#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_unshare(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    churn(100);
    /* Needs no privilege; a container may refuse it, but never with EINVAL. */
    CHECK(unshare(CLONE_THREAD) == 0 || errno != EINVAL);
    CHECK(__libc_single_threaded);
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    int threads = 0;
    for (struct dirent *entry; (entry = readdir(tasks));)
        threads += entry->d_name[0] != '.';
    closedir(tasks);
    CHECK(threads == 1);
    leak_after_unshare();
    SAY("one thread");
    return 0;
}
