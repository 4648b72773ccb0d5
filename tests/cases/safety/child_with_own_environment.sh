#!/bin/bash
# about: A child gets an environment of its own, without LD_PRELOAD, in each way there is. The note gives that reason.
. "${0%/*}/../case.sh"
compile child <<<'int main(void) { return 0; }'
compile static -static <<<'int main(void) { return 0; }'
compile app <<'C'
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include "tests/cases/case.h"
static char *words[] = {"child", NULL}, *other[] = {"LANG=C", "LD_PRELOAD=libm.so.6", NULL};
int main(int count, char **ways)
{
    pid_t pid;
    if (!strcmp(ways[1], "spawn")) {
        CHECK(posix_spawn(&pid, "./child", NULL, NULL, words, (char *[]){NULL}) == 0);
        reap(pid, 0);
    } else if (!strcmp(ways[1], "vfork")) {
        if (!(pid = vfork()))
            _exit(execve("./child", words, other));
        reap(pid, 0);
    } else if (!strcmp(ways[1], "syscall")) {
        return syscall(SYS_execve, "./child", words, NULL);
    } else if (!strcmp(ways[1], "system")) {
        return unsetenv("LD_PRELOAD") || system("true");
    } else if (!strcmp(ways[1], "popen")) {
        return clearenv() || pclose(popen("true", "r"));
    } else { /* Neither bad pointers nor a failed attempt may count against the next program. */
        CHECK(execve("./child", words, (char **)8192) < 0 && errno == EFAULT);
        CHECK(execve("./child", words, (char *[]){"A=1", (char *)8192, NULL}) < 0 && errno == EFAULT);
        CHECK(execve("./missing", words, other) < 0);
        return execv("./static", words);
    }
}
C
note='.findings[] | select(.kind == "unseen") | .message'
for way in spawn vfork syscall system popen; do
    trace ./app $way
    expect "$way: $(report "$note")" "$way: * was not traced: *environment*LD_PRELOAD"
done
trace env -i ./child
expect "$(report "$note")" 'child was not traced: *LD_PRELOAD'
trace ./app static
expect "$(report "$note")" 'static was not traced: it is static *'
