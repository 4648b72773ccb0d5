/* What the program's calls have made and not yet given back: descriptors and mapped bytes. */
#pragma once

#include "preload/thread/thread.h"

/* For a row of calls that has just made some. It then counts towards what its stack holds. */
void live_counts_link(struct thread *thread, ref call_row);

/* Changes what a row holds. Any thread may, and `call_row` may be 0. */
void live_counts_change(ref call_row, int64_t change);
