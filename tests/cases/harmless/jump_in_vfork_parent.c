// about: A handler runs in the parent before vfork has returned, writes, and jumps away.
// exit: 0
// report: [.files[] | select(.path == "/dev/null") | .written_bytes][] => 1010
// report: .processes | length => 3
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>

#include "tests/cases/case.h"

static sigjmp_buf after;
static int fd;

static void write_and_leave(UNUSED int number)
{
    CHECK(write(fd, "0123456789", 10) == 10);
    siglongjmp(after, 1);
}

int main(void)
{
    fd = open("/dev/null", O_WRONLY);
    signal(SIGUSR1, write_and_leave);
    if (!sigsetjmp(after, 1)) {
        if (!vfork())
            _exit(kill(getppid(), SIGUSR1));
        return 1;
    }
    for (int i = 0; i < 1000; i++)
        CHECK(write(fd, "x", 1) == 1);
    pid_t second = vfork();
    if (!second)
        _exit(3);
    reap(second, 3);
}
