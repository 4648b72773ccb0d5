// about: This importer runs out of descriptors on large folders, although it opens each file only once.
// exit: 0
// finding: fd-leak import_file
// truth: It never closes a file, and never comes back to one.
#include <fcntl.h>

#include "tests/cases/case.h"

NOINLINE void import_file(int number)
{
    char name[32];
    snprintf(name, sizeof name, "item-%d", number);
    int fd = open(name, O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && unlink(name) == 0 && write(fd, name, sizeof name) == sizeof name);
}

int main(void)
{
    for (int number = 0; number < 100; number++, usleep(1000))
        import_file(number);
}
