/* Stacks that the user does not want to hear about, in LeakSanitizer's `leak:pattern` format. A
 * finding's kind may stand in place of `leak`, which covers `growth` too. */
#pragma once

#include "export/analysis/base/kind.h"
#include "export/base/error.h"
#include "export/model/model.h"

/* A zeroed one is empty. */
struct suppressions {
    VEC(struct suppression {
        unsigned kinds;             /* a bit for each */
        char *glob, *function_glob; /* the second is for a C++ name; may be NULL */
    })
    rules;
    unsigned *frame_kinds; /* for each frame, a bit for each kind that is suppressed there */
};

/* Adds a file's rules. */
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error);

/* Matches the rules against a model's functions, source files and modules. */
void suppressions_bind(struct suppressions *suppressions, const struct model *model);

/* Whether any frame of the stack is suppressed. `suppressions` is NULL, or bound to the model. */
bool suppressions_cover(const struct suppressions *suppressions, const struct model *model,
                        enum finding_kind kind, stack_id stack);
/* The same, with the allocator as the innermost frame, as LeakSanitizer has it. */
bool suppressions_cover_site(const struct suppressions *suppressions, const struct model *model,
                             enum finding_kind kind, const struct model_heap_site *site);

void suppressions_free(struct suppressions *suppressions);
