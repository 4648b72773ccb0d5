/* A child of vfork runs on its parent's memory, and so on the parent thread's state, which it
 * borrows. The heap is shared, so the child's blocks are the parent's. Its descriptors, calls and
 * seccomp filters are not.
 *
 * The child itself takes the state. The parent takes it back as soon as it runs any code of ours,
 * which may be in a signal handler, before vfork has returned. */
#pragma once

#include "preload/format/records.h"

/* In the child, with its record, or 0. */
void vfork_child_start(ref child);

/* In the parent, when the call that made the child returns. */
void vfork_child_end(void);

/* Takes the state back if the caller is the parent. */
void vfork_child_check(void);

/* Returns 0 unless the caller is such a child; then its record, or REF_OTHER. */
ref vfork_child_calling(void);

/* The child has installed this filter, which binds us only until the parent goes on. */
void vfork_child_note_filter(unsigned number);

/* In a forked child, whose memory is its own. */
void vfork_child_forget(void);
