#include "export/recording/rights.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "export/base/terminal.h"

enum { NO_GROUP = 65534, STATUS_CANNOT_WORK = 2 };

static __thread bool lowered;
static bool keeps_ptrace;

void rights_keep_ptrace(void)
{
    keeps_ptrace = true;
}

static void raise_ptrace(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    sets->effective |= sets->permitted & 1u << CAP_SYS_PTRACE;
    syscall(SYS_capset, &header, sets);
}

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
    if (keeps_ptrace)
        raise_ptrace();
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
