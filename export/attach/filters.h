/* A process's seccomp filters, which could kill it for a call that an attach makes in it. A child
 * of ours takes on each filter, and makes those calls first. No filter is ever suspended. */
#pragma once

#include "export/attach/target.h"
#include "preload/format/fatal_calls.h"

struct filters {
    int count;                      /* as in struct thread_status */
    struct fatal_calls fatal_calls; /* those that the library must do without */
};

/* Fails if they cannot be read, or if loading a library would be fatal. */
bool filters_try(const struct target *target, struct filters *filters, struct error *error);
