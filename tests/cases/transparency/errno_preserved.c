// about: errno is zero at main, survives successful calls and is exact after failed ones; a pending dlerror() survives too.
// flags: -fno-builtin
// exit: 0
// leak: leak_between_checks 30000
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_between_checks(void)
{
    void *p = malloc(30000);
    CHECK(p);
    sink = p;
}

#define KEEPS(call)           \
    do {                      \
        errno = EDOM;         \
        call;                 \
        CHECK(errno == EDOM); \
    } while (0)

static void *exercise(void *arg)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char byte = 0;
    int fd;
    for (int i = 0; i < 3000; i++) {
        void *p;
        KEEPS(p = malloc(9000));
        KEEPS(p = realloc(p, 18000));
        KEEPS(free(p));
        KEEPS(fd = open("/dev/null", O_RDWR));
        KEEPS(CHECK(write(fd, &byte, 1) == 1));
        KEEPS(CHECK(read(fd, &byte, 1) == 0));
        KEEPS(close(fd));
        KEEPS(pthread_mutex_lock(&lock));
        KEEPS(pthread_mutex_unlock(&lock));
        CHECK(read(-1, &byte, 1) == -1 && errno == EBADF);
        CHECK(open("no/such/file", O_RDONLY) == -1 && errno == ENOENT);
    }
    return arg;
}

int main(void)
{
    CHECK(errno == 0);
    CHECK(dlerror() == NULL);
    CHECK(dlopen("./no-such-plugin.so", RTLD_NOW) == NULL);
    exercise(NULL);
    KEEPS(leak_between_checks());
    const char *message = dlerror();
    CHECK(message && strstr(message, "no-such-plugin"));
    join(start(exercise, NULL));
    SAY("errno intact");
    return 0;
}
