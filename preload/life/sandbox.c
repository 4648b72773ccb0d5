#include "preload/life/sandbox.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "preload/base/patience.h"
#include "preload/base/real.h"
#include "preload/calls/sampler.h"
#include "preload/format/shared.h"
#include "preload/io/descriptors.h"
#include "preload/life/fatal_signals.h"
#include "preload/process/inherited_filters.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/sightings.h"
#include "preload/stacks/stacks.h"
#include "preload/thread/vfork_child.h"
#include "unwind/unwind.h"

enum { NO_FILTER = -1, CALLS_UNDER_WAY_MS = 2000 };

void sandbox_look_around(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    for (int fd = 0; fd < 64; fd++)
        if (tracer.inherited_descriptors >> fd & 1)
            descriptors_path(thread, fd);
    descriptors_resolve(thread, AT_FDCWD, ".");
    stacks_catch_up(thread);
    modules_place(getauxval(AT_ENTRY));
    thread_leave(thread);
}

/* The kernel may still refuse the call, and programs do pass NULL to probe it. */
static bool is_readable(const void *start, size_t bytes)
{
    return start && (seccomp_may_refuse() || (unwind_page_readable((uintptr_t)start) &&
                                              unwind_page_readable((uintptr_t)start + bytes - 1)));
}

/* Another thread may have found a call allowed just before we copied the filter. */
static void let_calls_finish(void)
{
    struct patience patience = patience_of_ms(CALLS_UNDER_WAY_MS);
    for (uint32_t count; !single_threaded() && (count = sys_calls_under_way);)
        if (!patience_wait(&patience, &sys_calls_under_way, count, 1))
            return;
}

int sandbox_before_filter(const void *program, bool for_all_threads)
{
    const struct sock_fprog *filter = program;
    if (!is_readable(filter, sizeof *filter) || !filter->len ||
        !is_readable(filter->filter, filter->len * sizeof *filter->filter))
        return NO_FILTER;
    if (!seccomp_confined && thread_ensure()) {
        sandbox_look_around();
        private_stock_up();
        recording_stock_up();
    }
    if (thread_ensure() || recording.header)
        inherited_filters_pass_on(filter);
    unwind_leave_libunwind();
    sampler_hold();
    unsigned number = seccomp_add(filter->filter, filter->len);
    fatal_signals_before_sandbox();
    if (for_all_threads)
        let_calls_finish();
    return (int)number;
}

void sandbox_after_filter(int number, bool installed)
{
    if (number != NO_FILTER && !installed)
        seccomp_remove(number);
    else if (number != NO_FILTER && vfork_child_calling())
        vfork_child_note_filter(number);
    if (number != NO_FILTER)
        sampler_release();
}

void sandbox_stop(void)
{
    thread_ensure();
    tracer_set_flag(UNSEEN_SANDBOX);
    sampler_give_up();
    image.clock_forbidden = true;
    fatal_signals_before_sandbox();
    thread_hide();
}

/* The watcher will have only the new user's rights, which may not reach our files. */
static void let_watcher_open_modules(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    /* Another thread may be unloading a later one. Most of those were seen as they were loaded. */
    for (const struct link_map *object = real_first_object();
         object && (single_threaded() || modules_came_with_program(object));
         object = object->l_next)
        modules_place((uintptr_t)object->l_ld);
    thread_leave(thread);
    sightings_await_opened();
}

void sandbox_hand_over(uid_t user)
{
    if (user == 0 || user == (uid_t)-1 || !thread_ensure() || SYS(geteuid) != 0 ||
        recording.header->handed_to)
        return;
    let_watcher_open_modules();
    /* Once it is another user's, a third must not get it too. */
    uint32_t nobody = 0;
    if (atomic_compare_exchange_strong(&recording.header->handed_to, &nobody, user) &&
        SYS(fchownat, AT_FDCWD, image_paths.recording, user, -1, AT_SYMLINK_NOFOLLOW) < 0)
        recording.header->handed_to = 0;
}
