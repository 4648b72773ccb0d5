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

char *program_find_library(struct error *error)
{
    static const char *const places[] = {".", LIBRARY_FOLDER, "../lib"};
    char *command = realpath("/proc/self/exe", NULL), *library = NULL;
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

/* The loader itself, run as a command, has no interpreter either, but does preload. */
static bool is_static(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    elf_version(EV_CURRENT);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    size_t count = 0;
    bool lacks_loader = elf && elf_kind(elf) == ELF_K_ELF && elf_getphdrnum(elf, &count) == 0 &&
                        strncmp(lbasename(path), "ld-", strlen("ld-")) != 0;
    GElf_Phdr segment;
    for (size_t i = 0; i < count; i++)
        lacks_loader &= !gelf_getphdr(elf, (int)i, &segment) || segment.p_type != PT_INTERP;
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return lacks_loader;
}

void program_warn_if_untraceable(const char *name)
{
    char *path = find_in_path(name);
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
            ((status.st_mode & S_ISGID) && status.st_gid != getgid()))
            terminal_say("%s is set-id, so the loader will not preload libtrace: it runs untraced",
                         path);
        else if (is_static(path))
            terminal_say("%s is statically linked, so it cannot be traced: it runs untraced", path);
    }
    free(path);
}
