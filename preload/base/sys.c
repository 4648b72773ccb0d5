#include "preload/base/sys.h"

#include <fcntl.h>
#include <sys/auxv.h>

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

size_t sys_read_link(const char *path, char *target, size_t capacity)
{
    long length = SYS(readlinkat, AT_FDCWD, path, target, capacity);
    if (length < 0 || (size_t)length == capacity)
        length = 0;
    target[length] = '\0';
    return (size_t)length;
}
