#include "preload/track/sandbox.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "preload/base/real.h"
#include "preload/format/shared.h"
#include "preload/recording/names.h"
#include "preload/track/descriptors.h"
#include "preload/track/modules.h"
#include "preload/track/stacks.h"
#include "unwind/unwind.h"

enum { NO_FILTER = -1, OPENING_MS = 1000 };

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
    return start && (seccomp_confined || (unwind_page_readable((uintptr_t)start) &&
                                          unwind_page_readable((uintptr_t)start + bytes - 1)));
}

/* For the programs that will be executed under it. */
static void pass_on(const struct sock_fprog *filter)
{
    ref name = name_intern((const char *)filter->filter, filter->len * sizeof *filter->filter);
    for (size_t i = 0; i < MAX_FILTERS; i++) {
        ref found = 0;
        if (atomic_compare_exchange_strong(&recording.header->filters[i], &found, name) ||
            found == name)
            return;
    }
}

size_t sandbox_before_filter(const void *program)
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
    if (thread_ensure())
        pass_on(filter);
    return seccomp_add(filter->filter, filter->len);
}

void sandbox_after_filter(size_t mark, bool installed)
{
    if (mark == (size_t)NO_FILTER)
        return;
    /* The filter of a child of vfork is its alone, but this memory is the parent's too. */
    if (!installed || current->vfork_child)
        seccomp_forget_since(mark);
    else
        unwind_forbid_system_calls();
}

void sandbox_stop(void)
{
    thread_ensure();
    tracer_set_flag(UNSEEN_SANDBOX);
    image.clock_forbidden = true;
    thread_hide();
}

/* The watcher will have only the new user's rights, which may not reach our files. */
static void let_watcher_open_modules(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        modules_place((uintptr_t)object->l_ld);
    thread_leave(thread);
    struct mailbox *mailbox = &recording.header->mailbox;
    uint32_t count = recording.header->module_count, opened;
    for (int ms = 0; ms < OPENING_MS && recording_has_watcher(mailbox) &&
                     (opened = mailbox->modules_opened) < count;
         ms++)
        futex_wait(&mailbox->modules_opened, opened, 1);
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
        SYS(fchownat, AT_FDCWD, image.recording_path, user, -1, AT_SYMLINK_NOFOLLOW) < 0)
        recording.header->handed_to = 0;
}
