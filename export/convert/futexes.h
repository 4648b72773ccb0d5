/* Which futex waits were waits for a lock. The library could only go by their arguments. */
#pragma once

#include "export/convert/base/reader.h"

/* Returns the call as it was on this stack: with ACTION_FUTEX_LOCK, it is now either a lock or a
 * plain wait. */
struct reader_call futex_judge(struct reader *reader, process_id process,
                               const struct reader_call *call, ref stack);

/* The holder's stack, from that of its unlock and that of a call that it made under the lock. */
stack_id futex_holder_stack(struct model *model, stack_id unlock, stack_id context);
