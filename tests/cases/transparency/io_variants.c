// about: Fortified, 64-bit and vectored I/O, offsets beyond 4 GiB, the mode of O_TMPFILE, and bad pointers that must give EFAULT.
// flags: -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64
// exit: 0
// leak: leak_after_io 20000
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_io(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    volatile int read_only = O_RDONLY;
    volatile size_t four = 4;
    char *volatile unreadable = (char *)8;
    char name[] = "io-XXXXXX", text[16];
    off_t far = (off_t)5 << 30;
    struct stat info;
    umask(0);
    int fd = mkstemp(name);
    CHECK(fd >= 0 && write(fd, "head", 4) == 4 && pwrite(fd, "tail", 4, far) == 4);
    int a = open(name, read_only), b = openat(AT_FDCWD, name, read_only);
    CHECK(unlink(name) == 0 && a >= 0 && b >= 0);
    CHECK(read(a, text, four) == 4 && memcmp(text, "head", 4) == 0);
    CHECK(pread(b, text, four, far) == 4 && memcmp(text, "tail", 4) == 0);
    struct iovec parts[2] = {{text + 2, 2}, {text, 2}};
    CHECK(preadv(b, parts, 2, far) == 4 && memcmp(text, "ilta", 4) == 0);
    CHECK(lseek(fd, 0, SEEK_END) == far + 4 && ftruncate(fd, 0) == 0);
    int unnamed = open(".", O_TMPFILE | O_RDWR, 0641);
    CHECK(unnamed >= 0 ? fstat(unnamed, &info) == 0 && (info.st_mode & 0777) == 0641
                       : errno == EOPNOTSUPP);
    CHECK(open(unreadable, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(writev(fd, (struct iovec *)unreadable, 2) == -1 && errno == EFAULT);
    leak_after_io();
    SAY("all variants work");
    return 0;
}
