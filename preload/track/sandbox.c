#include "preload/track/sandbox.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "preload/recording/names.h"
#include "preload/track/descriptors.h"
#include "preload/track/modules.h"
#include "unwind/unwind.h"

enum { NO_FILTER = -1 };

/* Asks now what we may not be allowed to ask later. */
static void stock_up(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    for (int fd = 0; fd < 64; fd++)
        if (tracer.inherited_descriptors >> fd & 1)
            descriptors_path(thread, fd);
    descriptors_resolve(thread, AT_FDCWD, ".");
    modules_place(getauxval(AT_ENTRY));
    private_stock_up();
    recording_stock_up();
    thread_leave(thread);
}

/* The kernel may still refuse the call, and programs do pass NULL to probe it. */
static bool is_readable(const void *start, size_t bytes)
{
    return start && (seccomp_confined || (unwind_page_readable((uintptr_t)start) &&
                                          unwind_page_readable((uintptr_t)start + bytes - 1)));
}

size_t sandbox_before_filter(const void *program)
{
    const struct sock_fprog *filter = program;
    if (!is_readable(filter, sizeof *filter) || !filter->len ||
        !is_readable(filter->filter, filter->len * sizeof *filter->filter))
        return NO_FILTER;
    if (!seccomp_confined)
        stock_up();
    return seccomp_add(filter->filter, filter->len);
}

void sandbox_after_filter(size_t mark, bool installed)
{
    if (mark == (size_t)NO_FILTER)
        return;
    if (!installed) {
        seccomp_forget_since(mark);
    } else if (current->vfork_child) {
        /* The filter is the child's alone, but this memory is the parent's too. */
        sandbox_pass_on();
        seccomp_forget_since(mark);
    } else {
        unwind_forbid_system_calls();
    }
}

void sandbox_stop(void)
{
    thread_ensure();
    tracer_set_flag(UNSEEN_SANDBOX);
    image.clock_forbidden = true;
    thread_hide();
}

void sandbox_pass_on(void)
{
    size_t bytes;
    const void *filters = seccomp_saved(&bytes);
    if (bytes && tracer.process)
        recording.header->sandbox = name_intern(filters, bytes);
}

void sandbox_hand_over(uid_t user)
{
    /* Once it is another user's, a third must not get it too. */
    uint32_t nobody = 0;
    if (user != 0 && user != (uid_t)-1 && thread_ensure() && SYS(geteuid) == 0 &&
        atomic_compare_exchange_strong(&recording.header->handed_to, &nobody, user) &&
        SYS(fchownat, AT_FDCWD, image.recording_path, user, -1, AT_SYMLINK_NOFOLLOW) < 0)
        recording.header->handed_to = 0;
}
