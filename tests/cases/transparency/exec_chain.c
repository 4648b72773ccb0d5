// about: One pid survives a failed exec and then replaces itself three times, once from a second thread.
// exit: 0
// leak: leak_after_failed_exec 20000
// leak: child_leak_in_middle_image 21000
// leak: child_leak_in_last_image 22000
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_failed_exec(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void child_leak_in_middle_image(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

NOINLINE void child_leak_in_last_image(void)
{
    void *p = malloc(22000);
    CHECK(p);
    sink = p;
}

static void *exec_from_thread(void *self)
{
    execl(self, self, "3", (char *)NULL);
    CHECK(!"exec failed");
    return NULL;
}

int main(int argc, char **argv)
{
    switch (argc > 1 ? atoi(argv[1]) : 0) {
    case 0:
        CHECK(execl("./no-such-program", "missing", (char *)NULL) == -1 && errno == ENOENT);
        leak_after_failed_exec();
        SAY("image 0");
        execv(argv[0], (char *[]){argv[0], "1", NULL});
        break;
    case 1:
        child_leak_in_middle_image();
        SAY("image 1");
        execlp(argv[0], argv[0], "2", (char *)NULL);
        break;
    case 2:
        SAY("image 2");
        join(start(exec_from_thread, argv[0]));
        break;
    case 3:
        child_leak_in_last_image();
        SAY("image 3");
        return 0;
    }
    CHECK(!"exec failed");
}
