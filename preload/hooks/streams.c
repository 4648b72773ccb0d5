/* stdio never calls the `read`, `write`, `lseek` or `close` symbols. It goes through tables of
 * functions inside libc, in which we replace those four. */
#include "preload/hooks/streams.h"

#include <stdio.h>
#include <sys/mman.h>

#include "preload/hooks/io_shapes.h"
#include "preload/io/descriptors.h"
#include "unwind/object.h"

enum {
    SEARCH_BYTES = 8192, /* the tables lie together, around the one that libc exports */
    WRITE_SLOT = 1,      /* counted from `read` */
    SEEK_SLOT = 2,
    CLOSE_SLOT = 3,
    BORROWS_DESCRIPTOR = 0x40, /* glibc's _IO_DELETE_DONT_CLOSE */
};

static ssize_t (*real_read)(FILE *, void *, ssize_t);
static ssize_t (*real_write)(FILE *, const void *, ssize_t);
static off_t (*real_seek)(FILE *, off_t, int);
static int (*real_close)(FILE *);

static ssize_t stream_read(FILE *stream, void *data, ssize_t bytes)
{
    struct call_type *type =
        current->pending_count ? IO_TYPE_WITH("read", READ, TRAIT_NESTED) : IO_TYPE("read", READ);
    struct io_call io;
    io_begin_fd(&io, type, stream->_fileno, CALLER);
    ssize_t moved = real_read(stream, data, bytes);
    io_end_transfer(&io, moved, data, bytes);
    return moved;
}

static ssize_t stream_write(FILE *stream, const void *data, ssize_t bytes)
{
    if (bytes <= 0)
        return real_write(stream, data, bytes);
    int fd = stream->_fileno;
    BY_FD("write", WRITE);
    ssize_t moved = real_write(stream, data, bytes);
    io_end_transfer(&io, moved ? moved : -1, data, bytes);
    return moved;
}

/* Before glibc 2.37, dprintf borrows the descriptor for a stream, which asks for its position. That
 * is left out, so that dprintf is one write on every glibc. */
static off_t stream_seek(FILE *stream, off_t by, int from)
{
    if (stream->_flags & BORROWS_DESCRIPTOR)
        return real_seek(stream, by, from);
    int fd = stream->_fileno;
    BY_FD("lseek", OTHER);
    off_t at = real_seek(stream, by, from);
    io_note_offset(&io, at);
    io_end(&io, ONLY_MINUS_ONE(at));
    return at;
}

/* Also reached for streams that libc opened itself, whose paths we have looked up. */
static int stream_close(FILE *stream)
{
    descriptors_closing(stream->_fileno);
    return real_close(stream);
}

/* Which way the tables are being changed. */
static bool is_removing;

static void swap(void **slot, void *real, void *hook)
{
    if (*slot == (is_removing ? hook : real))
        *slot = is_removing ? real : hook;
}

static void replace_in(void **table)
{
    swap(table, real_read, stream_read);
    swap(table + WRITE_SLOT, real_write, stream_write);
    swap(table + SEEK_SLOT, real_seek, stream_seek);
    swap(table + CLOSE_SLOT, real_close, stream_close);
}

static bool is_table(void *const *slot)
{
    return is_removing ? slot[0] == stream_read
                       : slot[0] == real_read && slot[WRITE_SLOT] == real_write;
}

/* The tables are in writable data, or in the part that the loader has made read-only. */
static bool patch(uintptr_t start, uintptr_t end, uintptr_t read_only_end)
{
    void **first = (void **)start, **last = (void **)end - CLOSE_SLOT - 1;
    while (first <= last && !is_table(first))
        first++;
    while (last > first && !is_table(last))
        last--;
    if (first > last)
        return false;
    uintptr_t page = sys_page_bytes(), low = (uintptr_t)first & -page;
    uintptr_t high = ((uintptr_t)(last + CLOSE_SLOT) | (page - 1)) + 1;
    high = high < (read_only_end & -page) ? high : read_only_end & -page;
    if (low < high && SYS(mprotect, low, high - low, PROT_READ | PROT_WRITE) < 0)
        return false;
    for (void **slot = first; slot <= last; slot++)
        if (is_table(slot))
            replace_in(slot);
    if (low < high)
        SYS(mprotect, low, high - low, PROT_READ);
    return true;
}

static bool find_and_patch(void)
{
    const struct link_map *libc;
    uintptr_t exported = (uintptr_t)real_find("_IO_file_jumps", NULL, &libc);
    struct unwind_object object;
    if (!exported || !unwind_find_object(exported, &object))
        return false;
    real_read = real_find_in(libc, "_IO_file_read", NULL);
    real_write = real_find_in(libc, "_IO_file_write", NULL);
    real_seek = real_find_in(libc, "_IO_file_seek", NULL);
    real_close = real_find_in(libc, "_IO_file_close", NULL);
    size_t count;
    const ElfW(Phdr) *segments = unwind_object_segments(&object, &count);
    uintptr_t low = 0, high = 0, read_only_end = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = libc->l_addr + segments[i].p_vaddr, end = start + segments[i].p_memsz;
        if (segments[i].p_type == PT_GNU_RELRO)
            read_only_end = end;
        if (segments[i].p_type == PT_LOAD && start <= exported && exported < end) {
            low = exported - start > SEARCH_BYTES ? exported - SEARCH_BYTES : start;
            high = end - exported > SEARCH_BYTES ? exported + SEARCH_BYTES : end;
        }
    }
    return real_read && real_write && real_seek && real_close && low &&
           patch((low + 7) & -8ul, high & -8ul, read_only_end);
}

static _Atomic bool is_installed;

COLD void streams_remove(void)
{
    if (!is_installed)
        return;
    is_removing = true;
    find_and_patch();
    is_installed = is_removing = false;
}

void streams_install(void)
{
    if (!thread_ensure() || !descriptors_tracked() || LOAD(&is_installed) ||
        atomic_exchange(&is_installed, true))
        return;
    if (!find_and_patch())
        tracer_set_flag(UNSEEN_STDIO);
}

/* Another library's constructor may open a stream before ours has run. */
#define OPENED(stream) (io_end_open(&io, (stream) ? (stream)->_fileno : -1), streams_install())

#define OPEN_STREAM(bits)                                                                      \
    WRAP(FILE *, fopen##bits, (const char *path, const char *mode), (path, mode),              \
         BY_PATH("fopen", OPEN), OPENED(result))                                               \
    WRAP(FILE *, freopen##bits, (const char *path, const char *mode, FILE *stream),            \
         (path, mode, stream), BY_PATH_AT("freopen", OPEN, path ? AT_FDCWD : stream->_fileno), \
         OPENED(result))                                                                       \
    WRAP(FILE *, tmpfile##bits, (void), (), BY_NAME("tmpfile", NULL), OPENED(result))

OPEN_STREAM()
OPEN_STREAM(64)

/* The descriptor must keep its path for the last flush. Memory streams have none. */
HOOK int fclose(FILE *stream)
{
    int saved_errno = errno, fd = fileno_unlocked(stream);
    errno = saved_errno;
    if (fd < 0)
        return REAL(fclose)(stream);
    BY_FD("fclose", CLOSE);
    uint64_t mark = descriptors_mark(fd);
    int result = REAL(fclose)(stream);
    descriptors_closed_since(fd, mark);
    io_end(&io, result);
    return result;
}
