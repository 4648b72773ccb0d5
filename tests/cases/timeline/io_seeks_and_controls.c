// about: Seeks, ioctl, tee, dprintf and calls that return their errno are recorded once each, through libc or syscall(), and move no bytes that they should not.
// flags: -D_FORTIFY_SOURCE=2
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// finding: none
// sql: select count(*) from slice where name = 'lseek' and extract_arg(arg_set_id, 'debug.caller') glob 'seek_often (*' and extract_arg(arg_set_id, 'debug.path') glob '/*/data' => 3002
// sql: select count(*) > 0 from slice where name = 'lseek' and extract_arg(arg_set_id, 'debug.caller') glob 'seek_in_stream (*' and extract_arg(arg_set_id, 'debug.path') glob '/*/data' => 1
// sql: select name, ifnull(extract_arg(arg_set_id, 'debug.errno'), 0) != 0 from slice where extract_arg(arg_set_id, 'debug.caller') glob 'control (*' order by ts => ioctl 1; ioctl 1; posix_fallocate 1; posix_fallocate 0; posix_fadvise 0; futimens 0; fstatfs 0
// sql: select name, extract_arg(arg_set_id, 'debug.bytes') from slice where extract_arg(arg_set_id, 'debug.path') glob '/*/printed' and name = 'write' order by ts => write 5; write 2
// report: .files[] | select(.path | endswith("/data")) | .reads, .writes, .read_bytes, .written_bytes => 0 0 0 0
// sql: select name, sum(extract_arg(arg_set_id, 'debug.bytes')) from slice where extract_arg(arg_set_id, 'debug.path') = 'pipe' and extract_arg(arg_set_id, 'debug.bytes') group by 1 => read 9; tee 6; write 3
// report: .files[] | select(.path == "pipe") | .written_bytes, .read_bytes => 9 9
#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

NOINLINE void seek_often(int fd)
{
    for (int i = 0; i < 3000; i++)
        CHECK(lseek(fd, i, SEEK_SET) == i);
    CHECK(syscall(SYS_lseek, fd, 1, SEEK_CUR) == 3000);
    CHECK(lseek(fd, -1, SEEK_SET) == -1 && errno == EINVAL);
}

NOINLINE void seek_in_stream(void)
{
    FILE *stream = fopen("data", "a");
    CHECK(stream && fseek(stream, 100, SEEK_SET) == 0 && fclose(stream) == 0);
}

NOINLINE void control(int fd)
{
    int waiting = -1;
    struct statfs about;
    CHECK(ioctl(fd, FIOCLEX) == 0 && ioctl(fd, FIONREAD, &waiting) == 0 && waiting != -1);
    CHECK(ioctl(fd, TCSBRK, 1) == -1 && errno == ENOTTY);
    CHECK(syscall(SYS_ioctl, fd, TCSBRK, 1) == -1 && syscall(SYS_ioctl, fd, FIONCLEX) == 0);
    errno = EDOM;
    CHECK(posix_fallocate(fd, -1, 1) == EINVAL && errno == EDOM);
    CHECK(posix_fallocate(fd, 0, 4096) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_NORMAL) == 0);
    CHECK(futimens(fd, NULL) == 0 && fstatfs(fd, &about) == 0);
}

static void copy_between_pipes(void)
{
    int first[2], second[2];
    char data[16];
    CHECK(pipe(first) == 0 && pipe(second) == 0 && write(first[1], "abc", 3) == 3);
    CHECK(tee(first[0], second[1], 3, 0) == 3 && syscall(SYS_tee, first[0], second[1], 3, 0) == 3);
    CHECK(read(first[0], data, sizeof data) == 3 && read(second[0], data, sizeof data) == 6);
}

static int print(int fd, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int written = vdprintf(fd, format, arguments);
    va_end(arguments);
    return written;
}

int main(void)
{
    int fd = creat("data", 0600), printed = creat("printed", 0600);
    seek_often(fd);
    seek_in_stream();
    control(fd);
    copy_between_pipes();
    CHECK(dprintf(printed, "%.2f\n", 1.5) == 5 && print(printed, "%s", "") == 0);
    CHECK(print(printed, "%d", 42) == 2);
}
