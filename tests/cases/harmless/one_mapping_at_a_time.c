// about: A hundred files of 1 MB are mapped, one at a time. At most 1 MB is ever mapped.
// exit: 0
// report: .top.mapped[0] | .function, .live_peak => view_file 1048576
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

NOINLINE void view_file(int number)
{
    char path[32];
    snprintf(path, sizeof path, "part-%d", number);
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, 1 << 20) == 0);
    void *view = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE, fd, 0);
    CHECK(view != MAP_FAILED && munmap(view, 1 << 20) == 0 && close(fd) == 0 && unlink(path) == 0);
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        view_file(i);
}
