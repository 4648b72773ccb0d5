/* --from and --to. */
#pragma once

#include "export/arguments/flags.h"
#include "export/model/range.h"

/* For a command's list of flags. */
#define RANGE_FLAGS                                                                               \
    {"from", 0, "TIME", "Only what happened after this, from the run's start: 90, 2.5s, 300ms."}, \
    {                                                                                             \
        "to", 0, "TIME", "Only what happened before this."                                        \
    }

struct range_request {
    bool is_given;
    struct range range;
};

bool range_flags_read(const struct arguments *arguments, struct range_request *request,
                      struct error *error);

/* Loads a trace with its timeline, and narrows it. On failure there is no model to free. */
bool range_load(const char *path, struct range range, struct model *model, struct error *error);

/* For a command whose output has no place for notes: says what the range lacks. */
void range_warn(const struct model *model);
