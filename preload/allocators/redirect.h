/* Puts hooks in front of one module's functions, without exporting their names. An export would
 * make a weak reference or dlsym find an allocator in programs that have none.
 *
 * Call redirect_begin, then redirect_function for each, then redirect_finish, all before the
 * program has a second thread, or under the loader's lock. */
#pragma once

#include "unwind/object.h"

struct redirection {
    struct unwind_object object;
    const ElfW(Sym) * original;
    ElfW(Sym) * changed;
};

/* Returns false if there is no memory for it. */
bool redirect_begin(struct redirection *redirection, const struct link_map *module);

/* Returns the module's own function, or NULL if it has none of that name. */
void *redirect_function(struct redirection *redirection, const char *name, void *hook);

/* From now on, all references to those functions lead to the hooks, in present and later modules,
 * and so does dlsym. Only the module's own calls go straight to its functions, so that no hook
 * runs inside another. Returns false if some reference could not be changed. */
bool redirect_finish(const struct redirection *redirection);

/* Whether the module has a function of this name that has got no hook. */
bool redirect_left_out(const struct redirection *redirection, const char *name);

/* Makes the module's own calls of a function go to `hook`. Returns false if that failed. */
bool redirect_import(const struct redirection *redirection, const char *name, void *hook);

/* From glibc 2.32 on, the loader looks up its malloc once, and keeps it among its sealed data. This
 * replaces a function there. Returns false if that failed. */
bool redirect_in_loader(void *function, void *hook);
