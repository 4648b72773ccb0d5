/* A running process's modules, and the places in glibc that an attach needs. All is found without
 * stopping it, and holds until it executes another program. */
#pragma once

#include <elfutils/libdwfl.h>
#include <sys/types.h>

#include "export/base/error.h"
#include "symbolize/base/vec.h"

enum module_role {
    ROLE_PROGRAM,
    ROLE_LIBC,     /* with the vDSO */
    ROLE_LIBTRACE, /* as an earlier attach has left it */
    ROLE_LOADER,
    ROLE_ALLOCATOR,
};

/* clang-format off */
#define TARGET_SYMBOLS(X) \
    X(syscall) X(__errno_location) X(dlopen) X(dlerror) X(__libc_dlopen_mode) X(errno) \
    X(__libc_dlerror_result) X(pthread_mutex_trylock) X(pthread_mutex_unlock) X(_rtld_global) \
    X(gnu_get_libc_version)
/* clang-format on */

#define TARGET_SYMBOL_NUMBER(name) SYMBOL_##name,
enum target_symbol { TARGET_SYMBOLS(TARGET_SYMBOL_NUMBER) TARGET_SYMBOL_COUNT };

struct target {
    pid_t pid, thread; /* the second is one that lives */
    int memory;
    Dwfl *dwfl;
    VEC(struct target_module {
        uint64_t start, end, inode;
        char path[512]; /* one that is cut leads nowhere, so the module is read from memory */
        enum module_role role;
    })
    modules;
    bool has_own_malloc;                   /* in its executable, so no module tells of that code */
    uint64_t symbols[TARGET_SYMBOL_COUNT]; /* 0 if missing; for a thread's variable, its offset */
    uint64_t loader_locks;                 /* the first of the loader's mutexes */
    uint64_t entry;                        /* of our library, or 0 */
};

/* Close it also after a failure. */
bool target_open(struct target *target, pid_t pid, struct error *error);
void target_close(struct target *target);

/* These return false once the process has ended, or has executed another program. */
bool target_read(const struct target *target, uint64_t address, void *data, size_t bytes);
bool target_write(const struct target *target, uint64_t address, const void *data, size_t bytes);
bool target_lives(const struct target *target);

enum module_role target_role_at(const struct target *target, uint64_t address);
