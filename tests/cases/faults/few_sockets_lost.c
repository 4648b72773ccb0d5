// about: A service loses a socket whenever its backend is down, which is seldom. Which function is at fault?
// exit: 0
// finding: fd-leak reach_backend
// report: .findings[0].descriptors => 10
// truth: reach_backend returns without closing its socket when connect fails. That is 10 of 200, spread over the run, and none is used again.
// decoys: main's listening socket stays open too.
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/cases/case.h"

static struct sockaddr_un address(const char *path)
{
    struct sockaddr_un made = {.sun_family = AF_UNIX};
    snprintf(made.sun_path, sizeof made.sun_path, "%s", path);
    return made;
}

NOINLINE int reach_backend(const char *path)
{
    struct sockaddr_un to = address(path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(fd >= 0);
    return connect(fd, (void *)&to, sizeof to) ? -1 : fd;
}

int main(void)
{
    struct sockaddr_un here = address("up.socket");
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), failed = 0;
    CHECK(bind(listener, (void *)&here, sizeof here) == 0 && listen(listener, 4) == 0);
    for (int i = 0; i < 200; i++) {
        int fd = reach_backend(i % 20 == 7 ? "down.socket" : "up.socket");
        if (fd < 0)
            failed++;
        else
            close(accept(listener, NULL, NULL)), close(fd);
        usleep(3000);
    }
    unlink("up.socket");
    printf("%d failed\n", failed);
}
