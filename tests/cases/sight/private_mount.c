// about: A launcher enters a mount namespace and runs a program from a file system that is mounted only there, as container tools do.
// truth: serve keeps 83000 B.
// note: Needs root, or unprivileged user namespaces.
// exit: 0
// leak: serve 83000
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "tests/cases/case.h"

NOINLINE void serve(void)
{
    CHECK(sink = malloc(83000));
}

static void put(const char *path, const char *format, int id)
{
    int fd = open(path, O_WRONLY);
    CHECK(dprintf(fd, format, id) > 0 && close(fd) == 0);
}

static void enter_namespace(void)
{
    int user = getuid(), group = getgid();
    if (unshare(CLONE_NEWNS) != 0) {
        CHECK(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
        put("/proc/self/setgroups", "deny", 0);
        put("/proc/self/uid_map", "0 %d 1", user);
        put("/proc/self/gid_map", "0 %d 1", group);
    }
    CHECK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        serve();
        return 0;
    }
    CHECK(mkdir("image", 0755) == 0 || errno == EEXIST);
    pid_t child = fork();
    if (child == 0) {
        enter_namespace();
        CHECK(mount("none", "image", "tmpfs", 0, NULL) == 0);
        int from = open(argv[0], O_RDONLY), to = creat("image/server", 0755);
        CHECK(sendfile(to, from, NULL, 1 << 24) > 0 && close(to) == 0 && close(from) == 0);
        execl("image/server", "server", "inside", (char *)NULL);
        CHECK(!"exec failed");
    }
    reap(child, 0);
    SAY("done");
    return 0;
}
