#include "export/run/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/base/terminal.h"
#include "symbolize/base/memory.h"

/* The way from the installed command's folder to the library's. */
#ifndef LIBRARY_FOLDER
#define LIBRARY_FOLDER "../lib"
#endif

enum { SCRIPT_LINE_BYTES = 256 }; /* as much as the kernel reads */

char *program_own_path(void)
{
    return realpath("/proc/self/exe", NULL);
}

char *program_find_library(struct error *error)
{
    static const char *const places[] = {".", LIBRARY_FOLDER, "../lib"};
    char *command = program_own_path(), *library = NULL;
    if (!command) {
        fail(error, "cannot find libtrace.so without /proc");
        return NULL;
    }
    *strrchr(command, '/') = '\0';
    for (size_t i = 0; i < ARRAY_SIZE(places) && !library; i++) {
        char *path = xasprintf("%s/%s/libtrace.so", command, places[i]);
        library = realpath(path, NULL);
        free(path);
    }
    if (!library)
        fail(error, "cannot find libtrace.so in %s or its %s", command, LIBRARY_FOLDER);
    free(command);
    return library;
}

static char *find_in_path(const char *name)
{
    const char *folders = getenv("PATH");
    if (strchr(name, '/'))
        return xstrdup(name);
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int length = (int)strcspn(folders, ":");
        char *path = xasprintf("%.*s%s%s", length, folders, length ? "/" : "", name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        folders += length;
        if (!*folders)
            return NULL;
    }
}

/* Returns the interpreter that a script names, for the caller to free, or NULL. */
static char *interpreter_of(const char *path)
{
    char start[SCRIPT_LINE_BYTES + 1] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    (void)!read(fd, start, SCRIPT_LINE_BYTES);
    close(fd);
    const char *name = start + 2 + strspn(start + 2, " \t");
    return strncmp(start, "#!", 2) == 0 ? xstrndup(name, strcspn(name, " \t\n")) : NULL;
}

static const char *fault_of_loader(Elf *elf, int fd)
{
    size_t count = 0;
    if (!elf || elf_kind(elf) != ELF_K_ELF || elf_getphdrnum(elf, &count) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        char loader[SCRIPT_LINE_BYTES + 1] = "";
        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP) {
            (void)!pread(fd, loader, SCRIPT_LINE_BYTES, (off_t)segment.p_offset);
            return strstr(loader, "/ld-musl") ? "linked with musl" : NULL;
        }
    }
    return "statically linked";
}

/* Returns how it is linked if that is without glibc's loader, or NULL. The loader itself, run as a
 * command, has no interpreter either, but does preload. */
static const char *fault_of_linking(const char *path)
{
    int fd = strncmp(lbasename(path), "ld-", strlen("ld-"))
                 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const char *fault = fault_of_loader(elf, fd);
    elf_end(elf);
    close(fd);
    return fault;
}

static bool is_file(const char *path, struct stat *status)
{
    return path && stat(path, status) == 0 && S_ISREG(status->st_mode);
}

static enum program_kind check_executable(const char *path)
{
    struct stat status;
    if (!is_file(path, &status))
        return PROGRAM_ORDINARY;
    if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
        ((status.st_mode & S_ISGID) && status.st_gid != getgid())) {
        terminal_say("%s is set-id, so the loader will not preload libtrace: it runs untraced",
                     path);
        return PROGRAM_SET_ID;
    }
    const char *fault = fault_of_linking(path);
    if (fault)
        terminal_say("%s is %s, so it cannot be traced; the programs that it starts can", path,
                     fault);
    return fault ? PROGRAM_WITHOUT_GLIBC : PROGRAM_ORDINARY;
}

enum program_kind program_check(const char *name)
{
    struct stat status;
    char *path = find_in_path(name),
         *interpreter = is_file(path, &status) ? interpreter_of(path) : NULL;
    enum program_kind kind = check_executable(interpreter ? interpreter : path);
    free(interpreter);
    free(path);
    return kind;
}
