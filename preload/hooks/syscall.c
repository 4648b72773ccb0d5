/* Calls made through syscall(): Rust's and C++20's futexes, and many of Node's file calls. */
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hooks/aio.h"
#include "preload/hooks/control.h"
#include "preload/hooks/futex.h"
#include "preload/hooks/io_shapes.h"
#include "preload/hooks/rights.h"
#include "preload/hooks/signals.h"
#include "preload/life/ending.h"
#include "preload/life/lineage.h"
#include "preload/life/sandbox.h"

enum { ARGUMENTS = 6 };

/* What a call's first arguments are. */
enum shape {
    SHAPE_NONE,
    SHAPE_FD,
    SHAPE_BUFFER,
    SHAPE_VECTOR,
    SHAPE_MESSAGE,
    SHAPE_PATH,
    SHAPE_AT,
    SHAPE_COPY,
    SHAPE_TEE,
    SHAPE_NAMELESS
};

#define ENTRY(name, label, shape, action, traits) \
    [name] = {SHAPE_##shape, {label, CATEGORY_IO, ACTION_##action, traits, 0}}
#define FILE_CALL(name, shape, action) ENTRY(SYS_##name, #name, shape, action, 0)
#define FILE_CALL_AS(name, label, shape, action) ENTRY(SYS_##name, label, shape, action, 0)
#define ACCEPT(name) ENTRY(SYS_##name, #name, FD, CREATE, TRAIT_ACCEPTS)
#define REMOVES(name, shape) ENTRY(SYS_##name, #name, shape, OTHER, TRAIT_REMOVES)

static struct file_call {
    enum shape shape;
    struct call_type type;
} file_calls[] = {
    FILE_CALL(read, BUFFER, READ),
    FILE_CALL(write, BUFFER, WRITE),
    FILE_CALL_AS(pread64, "pread", BUFFER, READ),
    FILE_CALL_AS(pwrite64, "pwrite", BUFFER, WRITE),
    FILE_CALL(recvfrom, BUFFER, READ),
    FILE_CALL(sendto, BUFFER, WRITE),
    FILE_CALL(readv, VECTOR, READ),
    FILE_CALL(writev, VECTOR, WRITE),
    FILE_CALL(preadv, VECTOR, READ),
    FILE_CALL(pwritev, VECTOR, WRITE),
    FILE_CALL(preadv2, VECTOR, READ),
    FILE_CALL(pwritev2, VECTOR, WRITE),
    FILE_CALL(recvmsg, MESSAGE, READ),
    FILE_CALL(sendmsg, MESSAGE, WRITE),
    FILE_CALL(copy_file_range, COPY, WRITE),
    FILE_CALL(splice, COPY, WRITE),
    FILE_CALL(tee, TEE, WRITE),
    FILE_CALL(close, FD, CLOSE),
    FILE_CALL(dup, FD, CREATE),
    FILE_CALL(dup3, FD, CREATE),
    ACCEPT(accept),
    ACCEPT(accept4),
    FILE_CALL(fsync, FD, SYNC),
    FILE_CALL(fdatasync, FD, SYNC),
    FILE_CALL(lseek, FD, OTHER),
    FILE_CALL(ioctl, FD, OTHER),
    FILE_CALL(fallocate, FD, OTHER),
    FILE_CALL(ftruncate, FD, OTHER),
    FILE_CALL(fstat, FD, OTHER),
    FILE_CALL_AS(getdents64, "getdents", FD, OTHER),
    FILE_CALL(openat, AT, OPEN),
    FILE_CALL(openat2, AT, OPEN),
    FILE_CALL(statx, AT, OTHER),
    FILE_CALL_AS(newfstatat, "fstatat", AT, OTHER),
    FILE_CALL(faccessat, AT, OTHER),
    FILE_CALL(readlinkat, AT, OTHER),
    REMOVES(renameat2, AT),
    REMOVES(unlinkat, AT),
    FILE_CALL(mkdirat, AT, OTHER),
    FILE_CALL(memfd_create, NAMELESS, CREATE),
    FILE_CALL(pidfd_open, NAMELESS, CREATE),
    FILE_CALL(pidfd_getfd, NAMELESS, CREATE),
    FILE_CALL_AS(eventfd2, "eventfd", NAMELESS, CREATE),
#ifdef SYS_open
    FILE_CALL(open, PATH, OPEN),
    FILE_CALL(dup2, FD, CREATE),
    FILE_CALL(stat, PATH, OTHER),
    FILE_CALL(lstat, PATH, OTHER),
    FILE_CALL(access, PATH, OTHER),
    REMOVES(unlink, PATH),
    REMOVES(rename, PATH),
#endif
};

/* The number follows the arguments. */
static long real_syscall(const long *a)
{
    return REAL(syscall)(a[ARGUMENTS], a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void begin_file_call(struct io_call *io, struct file_call *call, const long *a,
                            const struct unwind_origin *origin)
{
    if (call->type.action == ACTION_CLOSE)
        io_begin_close(io, &call->type, (int)a[0], origin);
    else if (call->shape == SHAPE_PATH)
        io_begin_path(io, &call->type, AT_FDCWD, (const char *)a[0], origin);
    else if (call->shape == SHAPE_AT)
        io_begin_path(io, &call->type, (int)a[0], (const char *)a[1], origin);
    else if (call->shape == SHAPE_COPY)
        io_begin_copy(io, &call->type, (int)a[0], (int)a[2], origin);
    else if (call->shape == SHAPE_NAMELESS)
        io_begin_named(io, &call->type, NULL, origin);
    else
        io_begin_fd(io, &call->type, (int)a[call->shape == SHAPE_TEE ? 1 : 0], origin);
}

static long file_call(struct file_call *call, const long *a, const struct unwind_origin *origin)
{
    struct io_call io;
    begin_file_call(&io, call, a, origin);
    long result = real_syscall(a);
    if (call == &file_calls[SYS_lseek])
        io_note_offset(&io, result);
    else if (call == &file_calls[SYS_pread64] || call == &file_calls[SYS_pwrite64])
        io_note_offset(&io, a[3]);
    if (call->type.action == ACTION_OPEN || call->type.action == ACTION_CREATE)
        io_end_open(&io, (int)result);
    else if (call->shape == SHAPE_BUFFER)
        io_end_transfer(&io, result, (const void *)a[1], a[2]);
    else if (call->shape == SHAPE_VECTOR)
        io_end_vector(&io, result, (const struct iovec *)a[1], (unsigned)a[2]);
    else if (call->shape == SHAPE_MESSAGE)
        io_end_message(&io, result, (const struct msghdr *)a[1]);
    else if (call->shape == SHAPE_COPY)
        io_end_copy(&io, result);
    else if (call->shape == SHAPE_TEE)
        io_end_transfer(&io, result, NULL, 0);
    else
        io_end(&io, ONLY_MINUS_ONE(result));
    if (call == &file_calls[SYS_recvmsg] && result >= 0)
        io_receive_descriptors(&io, (const struct msghdr *)a[1]);
    return result;
}

static long close_range_call(const long *a, const struct unwind_origin *origin)
{
    struct io_call io;
    io_begin_close_range(&io, IO_TYPE("close_range", CLOSE), a[0], a[1], (int)a[2], origin);
    long result = real_syscall(a);
    io_end(&io, result);
    return result;
}

static long fork_call(struct call_type *type, const long *a, const struct unwind_origin *origin)
{
    struct child_call call;
    fork_begin(&call, type, origin);
    long result = real_syscall(a);
    fork_end(&call, result < 0 ? -errno : result);
    return result;
}

static long exec_call(int folder_fd, long path, long environment, const long *a,
                      const struct unwind_origin *origin)
{
    struct call call;
    exec_begin(&call, LINEAGE_TYPE("exec"), folder_fd, (const char *)path,
               (char *const *)environment, origin);
    long result = real_syscall(a);
    exec_failed(&call);
    return result;
}

static long ring_setup_call(const long *a)
{
    long result = real_syscall(a);
    if (result >= 0 && thread_ensure())
        tracer_set_flag(UNSEEN_IO_URING);
    return result;
}

static long dispatch(long number, const long *a, const struct unwind_origin *origin)
{
    switch (number) {
    case SYS_futex:
        return futex_call(real_syscall, a, origin);
    case SYS_ioctl:
        return control_may_block(a[1]) ? file_call(&file_calls[number], a, origin)
                                       : real_syscall(a);
    case SYS_close_range:
        return close_range_call(a, origin);
    case SYS_clone:
        return (a[0] & (CLONE_VM | CLONE_SETTLS)) || a[1]
                   ? real_syscall(a)
                   : fork_call(LINEAGE_TYPE("clone"), a, origin);
#ifdef SYS_fork
    case SYS_fork:
        return fork_call(LINEAGE_TYPE("fork"), a, origin);
#endif
    case SYS_execve:
        return exec_call(AT_FDCWD, a[0], a[2], a, origin);
    case SYS_execveat:
        return exec_call((int)a[0], a[1], a[3], a, origin);
    case SYS_prctl:
        return rights_prctl(real_syscall, a);
    case SYS_seccomp:
        return rights_seccomp(real_syscall, a);
    case SYS_io_uring_setup:
        return ring_setup_call(a);
    case SYS_io_submit:
        return aio_submit_call(real_syscall, a);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return aio_events_call(real_syscall, a, origin);
    case SYS_exit_group:
        ending_note(ENDING_AT_ONCE, (int)a[0], syscall);
        return real_syscall(a);
    case SYS_sigaltstack:
        return signals_sigaltstack(a);
    case SYS_rt_sigaction:
        return signals_sigaction(a);
    case SYS_pivot_root:
        sandbox_look_around();
        return real_syscall(a);
    case SYS_setuid:
    case SYS_setreuid:
    case SYS_setresuid:
        sandbox_hand_over(a[0]);
        return real_syscall(a);
    default:
        if ((size_t)number < sizeof file_calls / sizeof *file_calls && file_calls[number].shape)
            return file_call(&file_calls[number], a, origin);
        return real_syscall(a);
    }
}

HOOK long syscall(long number, ...)
{
    long arguments[ARGUMENTS + 1] = {[ARGUMENTS] = number};
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    return dispatch(number, arguments, CALLER);
}
