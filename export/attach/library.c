#include "export/attach/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "export/base/numbers.h"
#include "export/run/program.h"
#include "preload/format/attaching.h"
#include "symbolize/base/memory.h"

enum { LIBCS_OWN_DLOPEN = INT32_MIN }; /* a flag that __libc_dlopen_mode needs */

/* Leaves out what no segment holds, such as debug data. */
static bool prepare(struct library *library)
{
    Elf64_Ehdr *header = (void *)library->bytes;
    if (library->size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !header->e_entry || header->e_phoff != sizeof *header ||
        sizeof *header + header->e_phnum * sizeof(Elf64_Phdr) > library->size)
        return false;
    uint64_t end = 0;
    const Elf64_Phdr *segment = (void *)(header + 1);
    for (int i = 0; i < header->e_phnum; i++, segment++) {
        if (segment->p_offset > library->size ||
            segment->p_filesz > library->size - segment->p_offset)
            return false;
        raise_to(&end, segment->p_offset + segment->p_filesz);
    }
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    header->e_flags = ATTACHED_COPY_MARK;
    library->size = end;
    return true;
}

bool library_read(struct library *library, struct error *error)
{
    char *path = program_find_library(error);
    if (!path)
        return false;
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && fstat(fd, &status) == 0;
    *library = (struct library){xmalloc(status.st_size + 1), status.st_size};
    is_read = is_read && read(fd, library->bytes, library->size) == status.st_size;
    is_read = is_read ? prepare(library) || fail(error, "%s is not libtrace's library", path)
                      : fail(error, "cannot read %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    free(path);
    return is_read;
}

static bool fill(const struct library *library, pid_t tid, long their_fd, struct error *error)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%ld", tid, their_fd);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool is_written =
        (fd >= 0 && write(fd, library->bytes, library->size) == (ssize_t)library->size) ||
        fail(error, "cannot write the library to %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return is_written;
}

/* Leaves `text` as it is if the process lacks the function, or that returns NULL. */
static void call_for_text(struct borrowed *borrowed, enum target_symbol symbol, char *text,
                          size_t capacity)
{
    uint64_t function = borrowed->target->symbols[symbol];
    uint64_t address = function ? BORROWED_CALL(borrowed, function, 0) : 0;
    for (size_t i = 0; address && i < capacity - 1 && (!i || text[i - 1]); i++)
        target_read(borrowed->target, address + i, &text[i], 1);
}

/* Before glibc 2.34 the loading that we use gives no reason. A second dlerror frees the message. */
static bool explain_failure(struct borrowed *borrowed, struct error *error)
{
    char message[256] = "", version[16] = "", ours[16];
    call_for_text(borrowed, SYMBOL_dlerror, message, sizeof message);
    call_for_text(borrowed, SYMBOL_dlerror, version, sizeof version);
    call_for_text(borrowed, SYMBOL_gnu_get_libc_version, version, sizeof version);
    snprintf(ours, sizeof ours, "%d.%d", __GLIBC__, __GLIBC_MINOR__);
    if (strverscmp(version, ours) < 0 && (!*message || strstr(message, "GLIBC_")))
        return fail(error,
                    "it has glibc %s, and this libtrace was built for %s; use one that was built "
                    "for as old a glibc",
                    version, ours);
    return fail(error, "its loader refuses the library (%s); start the program with `libtrace run`",
                *message ? message : "no reason is given");
}

/* The descriptor will soon be another file's, which a debugger must not open for the library. */
static void take_handle(const struct library *library, struct target *target, uint64_t handle)
{
    struct link_map module = {0};
    target_read(target, handle, &module, sizeof module);
    target_write(target, (uintptr_t)module.l_name, ATTACHED_LIBRARY, sizeof ATTACHED_LIBRARY);
    target->entry = module.l_addr + ((const Elf64_Ehdr *)library->bytes)->e_entry;
}

static bool open_memfd(const struct library *library, struct borrowed *borrowed, const char *thread,
                       long fd, struct error *error)
{
    const uint64_t *symbols = borrowed->target->symbols;
    char path[96];
    snprintf(path, sizeof path, "/proc/%s/fd/%ld", thread, fd);
    uint64_t name = borrowed_text(borrowed, path);
    uint64_t handle = symbols[SYMBOL_dlopen]
                          ? BORROWED_CALL(borrowed, symbols[SYMBOL_dlopen], name, RTLD_NOW)
                          : BORROWED_CALL(borrowed, symbols[SYMBOL___libc_dlopen_mode], name,
                                          (uint32_t)(RTLD_NOW | LIBCS_OWN_DLOPEN));
    if (!handle)
        return explain_failure(borrowed, error);
    take_handle(library, borrowed->target, handle);
    return true;
}

bool library_load(const struct library *library, struct borrowed *borrowed, struct error *error)
{
    char thread[48] = "";
    uint64_t link = borrowed_text(borrowed, "/proc/thread-self"), answer = link + 64;
    long length = BORROWED_SYSCALL(borrowed, readlinkat, AT_FDCWD, link, answer, sizeof thread - 1);
    if (length <= 0 || !target_read(borrowed->target, answer, thread, length))
        return fail(error, "it has no /proc through which to load the library; mount one in its "
                           "root folder, or start the program with `libtrace run`");
    long fd = BORROWED_SYSCALL(borrowed, memfd_create, borrowed_text(borrowed, ATTACHED_LIBRARY),
                               MFD_CLOEXEC);
    if (fd < 0)
        return fail(error, "it cannot make a memfd for the library (%s); %s", strerror((int)-fd),
                    fd == -EMFILE ? "raise its limit on descriptors with prlimit"
                                  : "allow it memfd_create, or start it with `libtrace run`");
    bool is_loaded = fill(library, borrowed->stopped->tid, fd, error) &&
                     open_memfd(library, borrowed, thread, fd, error);
    BORROWED_SYSCALL(borrowed, close, fd);
    return is_loaded;
}
