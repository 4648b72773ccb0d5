/* Finds the functions that the hooks stand in front of.
 *
 * It reads the loader's tables itself, because dlsym clears a pending dlerror, takes the loader's
 * lock and may call malloc. So it works in any hook, in a signal handler and
 * before constructors. */
#pragma once

#include <link.h>
#include <stddef.h>

#include "preload/base/sys.h"

#define HOOK __attribute__((visibility("default")))

/* The next definition of a function. If there is none, calling it fails with ENOSYS. */
#define REAL(function) REAL_VERSION(function, #function, NULL)
#define REAL_VERSION(like, name, version) RESOLVED(like, real_resolve(&known_, name, version))

/* libc's own definition, for the library's own needs. No other interposer sees the call. */
#define LIBC(function) RESOLVED(function, real_resolve_in_libc(&known_, #function))

#define RESOLVED(like, resolve)                                         \
    ({                                                                  \
        static void *_Atomic known_;                                    \
        void *function_ = LOAD(&known_);                                \
        (__typeof__(&(like)))(LIKELY(function_) ? function_ : resolve); \
    })

void *real_resolve(void *_Atomic *known, const char *name, const char *version);
void *real_resolve_in_libc(void *_Atomic *known, const char *name);

/* Returns NULL in a process that is linked with another C library, such as musl. */
const struct link_map *real_glibc(void);

/* The start of the loader's list, which is the executable. */
const struct link_map *real_first_object(void);

/* Returns the next definition, or NULL. Without a version, the default one. `owner` may be NULL. */
void *real_find(const char *name, const char *version, const struct link_map **owner);

/* The same without an owner, and quicker for a hook's name after real_find_ahead. */
void *real_find_next(const char *name, const char *version);

/* Finds the next definition of every hook now, so that forked children need not each read libc's
 * tables. No other thread may run. */
void real_find_ahead(void);

/* As real_find, for the definition that the program would use without this library. */
void *real_find_first(const char *name, const struct link_map **owner);

/* Returns this object's own definition, or NULL. */
void *real_find_in(const struct link_map *object, const char *name, const char *version);

/* The place of that definition in the object's table of symbols, and its size; or 0. */
uint32_t real_symbol_number(const struct link_map *object, const char *name);
size_t real_bytes_in(const struct link_map *object, const char *name);

/* How many entries its table of symbols has, or 0 if that is unknown. */
size_t real_symbol_count(const struct link_map *object);

/* An entry of the object's dynamic section, or 0; and the table that it points to, or NULL. */
uintptr_t real_dynamic_value(const struct link_map *object, long tag);
const void *real_dynamic_table(const struct link_map *object, long tag);

/* Whether the executable, or a library ahead of this one, defines the name and so hides
 * our hook. */
bool real_is_hidden(const char *name);

const struct link_map *real_own_object(void);

/* Set if `libtrace attach` has loaded the library. It then counts as the first after the
 * executable.
 */
extern bool real_came_last HIDDEN;

/* If it came last: the loader may get this changed copy of a module's symbols, but the functions
 * here are to go by the original. */
enum { REAL_MAX_STAND_INS = 3 };
void real_note_stand_in(const ElfW(Sym) * copy, const ElfW(Sym) * original);
