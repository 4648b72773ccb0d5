#!/bin/bash
# about: Calls that only a recent glibc has are recorded where it has them, and cannot be found by name where it does not.
. "${0%/*}/../case.sh"
compile recent <<'END'
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>

#include "tests/cases/case.h"

/* As a program that was linked against that version finds it; otherwise through syscall(). */
#define CALL(name, version, ...) ({ \
        int (*function)(long, ...) = dlsym(RTLD_DEFAULT, #name) ? dlvsym(RTLD_DEFAULT, #name, version) : NULL; \
        printf("%s is %s\n", #name, function ? "there" : "missing"); \
        function ? function(__VA_ARGS__) : (int)syscall(SYS_##name, __VA_ARGS__); })

int main(void)
{
    struct { uint64_t flags, mode, resolve; } how = {O_WRONLY | O_CREAT, 0600, 0};
    int file = CALL(openat2, "GLIBC_2.43", AT_FDCWD, "data", &how, sizeof how);
    int self = CALL(pidfd_open, "GLIBC_2.36", getpid(), 0);
    int copy = CALL(pidfd_getfd, "GLIBC_2.36", self, file, 0);
    CHECK(copy < 0 || write(copy, "abc", 3) == 3); /* a container may forbid it */
    printf("%d\n", copy < 0 ? 0 : 3);
}
END
./recent >untraced
trace --min-wait-time 0 -- ./recent
expect "$(cat out)" "$(cat untraced)"
expect "$(sql "select name from slice where name glob 'pidfd*' or name = 'openat2' order by ts")" \
    'openat2;pidfd_open;pidfd_getfd'
expect "$(report '.files[] | select(.path | endswith("/data")) | .written_bytes')" "$(tail -1 out)"
