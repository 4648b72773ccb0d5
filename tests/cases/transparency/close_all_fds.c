// about: Closes every descriptor above 2, reuses the numbers for its own files and checks that nobody else reads, writes or closes them.
// exit: 0
// leak: leak_after_close 30000
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_close(void)
{
    void *p = malloc(30000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    enum { FILES = 12 };
    int fds[FILES];
    churn(100);
    closefrom(3);
    for (int i = 0; i < FILES; i++) {
        fds[i] = memfd_create("data", 0);
        CHECK(fds[i] >= 0 && pwrite(fds[i], "mine", 4, 0) == 4);
    }
    churn(20000);
    leak_after_close();
    usleep(50000); /* in which nothing may happen */
    for (int i = 0; i < FILES; i++) {
        char text[16];
        CHECK(lseek(fds[i], 0, SEEK_CUR) == 0);
        CHECK(read(fds[i], text, sizeof text) == 4 && memcmp(text, "mine", 4) == 0);
    }
    SAY("files untouched");
    return 0;
}
