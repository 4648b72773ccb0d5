#include "preload/base/sys.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

ALWAYS_WRITTEN _Atomic uint32_t sys_calls_under_way;

long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    sys_calls_under_way++;
    long result = seccomp_may_refuse() && !seccomp_allows(number, (long[]){a, b, c, d, e, f})
                      ? -EPERM
                      : raw_syscall(number, a, b, c, d, e, f);
    sys_calls_under_way--;
    return result;
}

static const uint64_t DROPPED_SIGNALS = 1ull << (SIGCHLD - 1) | 1ull << (SIGWINCH - 1);
static _Atomic uint64_t handled_signals;

uint64_t signals_to_block(void)
{
    return ~DROPPED_SIGNALS | handled_signals;
}

bool signals_note_handler(int number, sighandler_t handler)
{
    if ((number != SIGCHLD && number != SIGWINCH) || handler == SIG_DFL || handler == SIG_IGN)
        return false;
    handled_signals |= 1ull << (number - 1);
    return true;
}

uintptr_t sys_page_bytes(void)
{
    return getauxval(AT_PAGESZ);
}

void sys_read_file(const char *path, char *text, size_t capacity)
{
    long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? 0 : SYS(read, fd, text, capacity - 1);
    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        SYS(close, fd);
}

bool sys_read_lines(const char *path, char *buffer, size_t capacity,
                    bool (*take)(char *line, void *context), void *context)
{
    long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), length = 0;
    if (fd < 0)
        return false;
    size_t kept = 0;
    bool wanted = true, in_long_line = false;
    while (wanted && (length = SYS(read, fd, buffer + kept, capacity - 1 - kept)) > 0) {
        char *line = buffer, *end = buffer + kept + length;
        for (char *newline; wanted && (newline = memchr(line, '\n', end - line));
             line = newline + 1) {
            *newline = '\0';
            wanted = in_long_line || take(line, context);
            in_long_line = false;
        }
        kept = end - line;
        memmove(buffer, line, kept);
        if (wanted && kept == capacity - 1) {
            buffer[kept] = '\0';
            wanted = in_long_line || take(buffer, context);
            in_long_line = true;
            kept = 0;
        }
    }
    SYS(close, fd);
    return length >= 0;
}

size_t sys_read_link(const char *path, char *target, size_t capacity)
{
    long length = SYS(readlinkat, AT_FDCWD, path, target, capacity);
    if (length < 0 || (size_t)length == capacity)
        length = 0;
    target[length] = '\0';
    return (size_t)length;
}
