#!/bin/bash
# about: A program that finds a hook for a function that its C library lacks gets ENOSYS, in that function's way of failing.
# needs: musl-gcc
. "${0%/*}/../case.sh"
musl-gcc -x c - -o probe <<'END' || fail "probe does not compile"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>

int main(void)
{
    char *(*resolve)() = dlsym(RTLD_DEFAULT, "__realpath_chk"), room[4096] = "";
    int (*print)() = dlsym(RTLD_DEFAULT, "__vdprintf_chk");
    int (*lock)() = dlsym(RTLD_DEFAULT, "pthread_mutex_clocklock");
    printf("%d", !resolve("/", room, sizeof room) && errno == ENOSYS);
    errno = 0;
    printf("%d", print(1, 1, "", NULL) == -1 && errno == ENOSYS);
    printf("%d\n", lock(room, CLOCK_MONOTONIC, &(struct timespec){0}) == ENOSYS);
}
END
trace sh -c './probe; true'
expect "$(cat out)" 111
