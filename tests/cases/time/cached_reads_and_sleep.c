// about: Reads from the page cache only run in the kernel. The sleep beside them is not theirs.
// exit: 0
// report: .time | .io_ns < .wait_ns / 4, .wait_ns > 250e6, .system_ns > .running_ns / 2 => true true true
// report: [.time_parts[] | select(.call == "pread")][0] | .function, .time_ns > 150e6 => load_page true
#include <sys/mman.h>

#include "tests/cases/compute.h"

static char page[1 << 20];

NOINLINE void load_page(int fd, size_t bytes)
{
    CHECK(pread(fd, page, bytes, 0) == (ssize_t)bytes);
}

int main(void)
{
    int fd = memfd_create("pages", 0);
    CHECK(write(fd, page, sizeof page) == sizeof page);
    for (size_t round = 0; round < 6; round++) {
        for (double end = thread_ms() + 50; thread_ms() < end;)
            load_page(fd, sizeof page >> round);
        CHECK(usleep(50000) == 0);
    }
}
