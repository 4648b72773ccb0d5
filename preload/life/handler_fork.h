/* A fork in a signal handler that has interrupted one of our hooks.
 *
 * If the child returns from the handler, that hook goes on, with pointers into the parent's state.
 * So such a child inherits that state instead of finding it zeroed. It has a state of its own while
 * the handler runs. When the handler returns, the parent's comes back, over a private copy of the
 * recording, until the hook has done with it. */
#pragma once

#include "preload/thread/thread.h"
#include "unwind/unwind.h"

struct handler_fork {
    struct thread *hidden; /* NULL for an ordinary fork */
    uintptr_t signal_frame;
};

/* Around the real call. The second returns false if the child cannot start recording yet. */
struct handler_fork handler_fork_begin(const struct unwind_origin *origin);
bool handler_fork_end(struct handler_fork fork, bool is_child);

/* For a hook that finds DETOUR_PARENTS_STATE. Returns whether the child is rid of that now. */
bool handler_fork_settle(void);
