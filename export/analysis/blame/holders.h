/* Which function held a lock while others waited for it, and what it did meanwhile. */
#pragma once

#include "export/analysis/blame/blame.h"

/* Fills `blame`, which has only its `program` set, with a judged suspect for each lock total of
 * `totals`. Its weight is the time waited. Where the holder is not known, the frame is 0. */
void holders_blame(struct blame *blame, const struct model_call_total *const *totals, size_t count);

enum { MAX_HELD_CALLS = 2 };

/* Names the slowest calls among `totals` that the holder made under the lock, and returns how
 * many there are. */
size_t holder_calls(const struct program *program, const struct suspect *holder,
                    const struct model_call_total *const *totals, size_t count,
                    string_id names[MAX_HELD_CALLS]);
