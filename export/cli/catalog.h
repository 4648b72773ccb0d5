/* The commands as one list, for help, the manual and shell completion. */
#pragma once

#include "export/cli/command.h"

#define CATALOG_PURPOSE                                                                       \
    "Records a program's allocations, file I/O and waits, with their stacks, in a Perfetto\n" \
    "trace, and names what to fix."

/* Ends with NULL. */
extern const struct command *const catalog[];

/* Visits the commands that users are told about. */
#define CATALOG_EACH(command_)                                                                  \
    for (const struct command *const *next_ = catalog, *command_; (command_ = *next_); next_++) \
        if (command_->purpose)

/* Returns NULL if there is none of that name. */
const struct command *catalog_find(const char *name);
