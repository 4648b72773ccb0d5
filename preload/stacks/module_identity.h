/* What a loaded module's file is called, and how the command can tell it from any other. */
#pragma once

#include "preload/format/records.h"
#include "unwind/object.h"

struct module_identity {
    struct recorded_module module;
    const struct link_map *object;
    uintptr_t start, first_bytes; /* of its first segment; 0 if unknown */
    bool just_loaded;             /* so that its name still leads to its file */
};

/* It makes no system call for a library that has a build-id and an absolute path. */
struct module_identity module_identify(const struct unwind_object *object, bool just_loaded);

/* Whether the watcher may find the file only while the process stays as it is: it has no name, was
 * made during the run, or is seen through another root folder or mount namespace. */
bool module_may_vanish(const struct module_identity *identity);
