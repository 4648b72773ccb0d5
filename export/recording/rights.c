#include "export/recording/rights.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "export/base/terminal.h"

enum { NO_GROUP = 65534, STATUS_CANNOT_WORK = 2 };

static __thread bool lowered;

/* These are system calls because libc's functions would change every thread. */
void rights_lower(const struct recording_file *file)
{
    struct stat status;
    if (lowered || geteuid() != 0 || fstat(file->fd, &status) != 0 || status.st_uid == 0)
        return;
    /* A user namespace may forbid the first, or have no such group; the owner's rights are what
     * count. */
    syscall(SYS_setgroups, 0, NULL);
    syscall(SYS_setresgid, -1, NO_GROUP, -1);
    if (syscall(SYS_setresuid, -1, status.st_uid, -1) != 0) {
        terminal_say("cannot take the rights of the recording's owner, user %u", status.st_uid);
        _exit(STATUS_CANNOT_WORK);
    }
    lowered = true;
}

void rights_restore(void)
{
    if (lowered) {
        syscall(SYS_setresuid, -1, 0, -1);
        syscall(SYS_setresgid, -1, getgid(), -1);
    }
    lowered = false;
}
