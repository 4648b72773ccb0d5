/* System calls without libc: they reach no hook, leave errno alone and cannot be cancelled. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "preload/base/compiler.h"
#include "preload/base/seccomp.h"
#include "preload/format/newer_linux.h"
#include "unwind/raw_syscall.h"

enum { SMALLEST_PAGE_BYTES = 4096 }; /* of any supported processor */

/* Returns the result, or a negative errno. Any call may fail in a sandbox. */
#define SYS(name, ...) SYS_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
    sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

long sys_call(long number, long a, long b, long c, long d, long e, long f);

/* How many of our calls are between the filters' verdict and their return. */
extern _Atomic uint32_t sys_calls_under_way;

static inline bool sys_failed(long result)
{
    return result < 0 && result > -4096;
}

static inline void futex_wake_all(_Atomic uint32_t *word)
{
    SYS(futex, word, FUTEX_WAKE, INT_MAX);
}

/* Returns the mask to restore. */
static inline uint64_t signals_block(void)
{
    uint64_t all = UINT64_MAX, old = 0;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    return old;
}

/* The kernel drops SIGCHLD and SIGWINCH if they have no handler, but only if their thread does not
 * block them. Otherwise they wake another thread, whose wait then fails with EINTR. So a thread
 * that will go on blocks these two only once the program has had a handler for them. */
uint64_t signals_to_block(void);

/* Before the program sets a handler. Returns whether it is for one of those two. */
bool signals_note_handler(int number, sighandler_t handler);

/* Keeps the program's handlers from running. Returns the mask to restore. */
static inline uint64_t signals_block_handlers(void)
{
    uint64_t blocked = signals_to_block(), old = 0;
    SYS(rt_sigprocmask, SIG_BLOCK, &blocked, &old, sizeof blocked);
    return old;
}

static inline void signals_restore(uint64_t mask)
{
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

uintptr_t sys_page_bytes(void);

/* glibc's, from 2.32 on. */
extern char __libc_single_threaded __attribute__((weak));

static inline bool single_threaded(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

/* The path of a file in the calling thread's folder of /proc. The kernel makes each folder on the
 * way when it is first named, and the way to the process's own is shorter. */
#define OWN_PROC(file) (single_threaded() ? "/proc/self/" file : "/proc/thread-self/" file)

/* Reads the start of a file into a terminated string, which is empty on failure. It uses a
 * descriptor for a moment, so it is for start-up only. */
void sys_read_file(const char *path, char *text, size_t capacity);

/* Gives each line of a file, without its newline, to `take`, until that returns false. Of a line
 * that the buffer cannot hold it gives only the start. Returns false if the file cannot be read. */
bool sys_read_lines(const char *path, char *buffer, size_t capacity,
                    bool (*take)(char *line, void *context), void *context);

/* Returns the length of the terminated target, or 0 if it is unknown or too long. */
size_t sys_read_link(const char *path, char *target, size_t capacity);
