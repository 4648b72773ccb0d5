/* A child of vfork runs on its parent's memory, and so on the parent thread's state, which it
 * borrows. The heap is shared, so the child's blocks are the parent's. Its descriptors, calls and
 * seccomp filters are not.
 *
 * The child itself starts the loan. The parent ends it as soon as it runs any code of ours, which
 * may be in a signal handler, before vfork has returned. */
#pragma once

#include "preload/format/records.h"

/* In the child, with its record, or 0. */
void loan_start(ref child);

/* In the parent, when the call that made the child returns. */
void loan_end(void);

/* Ends the loan if the caller is the parent. */
void loan_check(void);

/* Returns 0 unless the caller is such a child; then its record, or REF_OTHER. */
ref loan_borrower(void);

/* The borrower has installed this filter, which binds us only until the loan ends. */
void loan_note_filter(unsigned number);

/* In a forked child, whose memory is its own. */
void loan_forget(void);
