/* A loaded module's references to functions by name, and how to point one elsewhere. */
#pragma once

#include "unwind/object.h"

struct reference {
    const struct link_map *module;
    const char *name;
    uint32_t symbol;
    bool is_call;      /* the loader may bind it only at its first use */
    bool is_variable;  /* in the module's own data, which the module may have changed */
    bool is_undefined; /* the module has no definition of its own */
    uintptr_t offset;
    void *bound;
};

/* Returns how many of them the function returned true for. */
size_t references_count(const struct link_map *module,
                        bool (*test)(const struct reference *reference, void *context),
                        void *context);

/* Returns NULL if any version will do. */
const char *reference_version(const struct reference *reference);

/* Changes a word of a module's relocated data, even where the loader has made that read-only. */
bool references_store(const struct unwind_object *object, uintptr_t offset, void *function);

/* Points each of the module's references at what `choose` returns, unless that is NULL. It is
 * quicker than a store for each. Returns false if some could not be changed. */
bool references_rebind(const struct unwind_object *object,
                       void *(*choose)(const struct reference *reference));

/* Gives the module a changed copy of its table of symbols, which must last. The loader finds the
 * table anew for each lookup, so the copy decides where later references and dlsym lead. */
bool references_replace_symbols(const struct unwind_object *object, const ElfW(Sym) * symbols);
