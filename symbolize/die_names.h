/* Names functions from DWARF, in the spelling that demangle_symbol gives their symbols. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"

/* A zeroed one is empty. */
struct die_names {
    struct map by_die; /* to 1 + an index into `names` */
    VEC(char *) names;
    struct map by_parent; /* to 1 + an index into `families` */
    VEC(struct family) families;
};

/* `function` is a subprogram or an inlined call. Returns a name that `names` owns, or NULL. */
const char *die_names_get(struct die_names *names, Dwarf_Die *function);
void die_names_free(struct die_names *names);
