#!/bin/bash
# The rarer refusals. The program goes on after each.
# needs: root unshare as ld
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include "tests/cases/serving.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mount.h>
static int is_confined, quiet[2];
static void *confine_itself(void *is_strict)
{
    struct sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(is_strict ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0
                    : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
    __atomic_store_n(&is_confined, 1, __ATOMIC_SEQ_CST);
    return (void *)read(quiet[0], &is_strict, 1);
}
int main(int count, char **words)
{
    if (!strcmp(words[1], "no-proc")) {
        CHECK(mount("none", "/proc", "tmpfs", 0, NULL) == 0);
    } else if (strcmp(words[1], "plain")) {
        CHECK(pipe(quiet) == 0);
        start(confine_itself, strcmp(words[1], "strict") ? NULL : words);
        while (!__atomic_load_n(&is_confined, __ATOMIC_SEQ_CST))
            usleep(1000);
    }
    for (be_ready(); serving();)
        poll(NULL, 0, 5);
}
C

# Under a filter of the machine's, such as a container's, strict mode cannot be had.
if grep -q '^Seccomp:.0' /proc/self/status; then
    serve ./server strict
    refused 'it is in strict seccomp mode*libtrace run*'
    untouched
fi

serve ./server one-filtered
refused 'its threads have different seccomp filters*libtrace run*'
untouched

serve unshare --mount ./server no-proc
refused 'it has no /proc through which*libtrace run*'
untouched

# Few processors have a shadow stack, so the command is shown a status that tells of one.
serve ./server plain
{ grep -v x86_Thread /proc/$server/status && printf 'x86_Thread_features:\tshstk\n'; } >status
refused 'it has a shadow stack*libtrace run*' \
    unshare --mount sh -c "mount --bind status /proc/$server/status && exec \"\$@\"" sh
untouched

# It makes the folder `ready`, and pauses. A kernel may be built without such programs.
as --32 -o narrow.o <<'S' || fail "no 32-bit object"
.globl _start
_start: mov $39, %eax; mov $name, %ebx; mov $0777, %ecx; int $0x80
        cmpl $1, (%esp); jne done
        mov $29, %eax; int $0x80
done:   mov $1, %eax; xor %ebx, %ebx; int $0x80
name:   .asciz "ready"
S
ld -m elf_i386 -o narrow narrow.o || fail "no 32-bit program"
if ./narrow once 2>/dev/null; then
    serve ./narrow
    refused 'it is a 32-bit program*'
    kill $server || fail "it has ended"
fi
