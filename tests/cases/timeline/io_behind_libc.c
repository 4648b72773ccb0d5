// about: Paths stay right when libc itself changes folder, in nftw, or closes and replaces descriptors, in login_tty.
// exit: 0
// env: LIBTRACE_MIN_WAIT_TIME=0
// sql: select count(*) from slice where name = 'access' and extract_arg(arg_set_id, 'debug.path') glob '/*/tree/inner/leaf' => 1
// sql: select count(*) from slice where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '/dev/pts/*' => 1
#include <fcntl.h>
#include <ftw.h>
#include <pty.h>
#include <sys/stat.h>
#include <utmp.h>

#include "tests/cases/case.h"

static int visit(const char *path, UNUSED const struct stat *status, int kind, struct FTW *at)
{
    return kind == FTW_F ? access(path + at->base, F_OK) : 0;
}

int main(void)
{
    mkdir("tree", 0700);
    mkdir("tree/inner", 0700);
    CHECK(close(creat("tree/inner/leaf", 0600)) == 0 && chdir(".") == 0);
    CHECK(access("tree", F_OK) == 0 && nftw("tree", visit, 4, FTW_CHDIR) == 0);

    int master, slave;
    CHECK(openpty(&master, &slave, NULL, NULL, NULL) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        SAY("before the terminal");
        CHECK(login_tty(slave) == 0);
        SAY("on the terminal");
        _exit(0);
    }
    reap(pid, 0);
    return 0;
}
