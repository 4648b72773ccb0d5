/* What the cases share. A failed CHECK prints its line and exits with 99. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/format/newer_linux.h"
#include "tests/noinline.h"

/* What programs do where glibc lacks these. */
#if !__GLIBC_PREREQ(2, 34)
#include <signal.h>
#define _Fork() syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
#define closefrom(first)                       \
    for (int fd_ = (first); fd_ < 1024; fd_++) \
    close(fd_)
#endif

#define UNUSED __attribute__((unused))
#define CHECK(c)                                                                \
    do {                                                                        \
        if (!(c)) {                                                             \
            dprintf(1, "FAILED line %d: %s (errno %d)\n", __LINE__, #c, errno); \
            _exit(99);                                                          \
        }                                                                       \
    } while (0)
#define SAY(text) CHECK(write(1, text "\n", sizeof(text)) == (ssize_t)sizeof(text))

/* Storing a block here keeps the compiler from removing its allocation. */
UNUSED static void *volatile sink;

/* Allocates and frees, in sizes on both sides of any likely threshold. */
UNUSED NOINLINE static void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *volatile p = malloc(i % 2 ? 9000 + i % 64 * 16 : 24 + i % 200);
        CHECK(p);
        free(p);
    }
}

static inline pthread_t start(void *(*body)(void *), void *arg)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, arg) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void reap(pid_t pid, int code)
{
    int status;
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code);
}
