#include "preload/stacks/loader_lock.h"

#include "preload/base/patience.h"
#include "preload/base/real.h"
#include "unwind/object.h"

/* The other side may be waiting for a lock that this thread holds, or be this very thread. */
enum { PATIENCE_MS = 50 };

static _Atomic uint32_t searches, forks;
static __thread bool is_forking; /* the handlers of its fork need not wait for it */

static void await_none(_Atomic uint32_t *count, struct patience *patience)
{
    for (uint32_t now = *count; now && patience_wait(patience, count, now, 1);)
        now = *count;
}

/* A child starts both counts at 0, and may then finish what it was forked in the middle of. */
static void count_down(_Atomic uint32_t *count)
{
    for (uint32_t now = *count; now && !atomic_compare_exchange_weak(count, &now, now - 1);)
        continue;
}

/* Our own calls come here, and go straight to libc's: a sanitizer may still be looking for it. */
__asm__(".hidden dl_iterate_phdr");
int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    struct patience patience = patience_of_ms(PATIENCE_MS);
    for (searches++; forks && !is_forking && patience.left_ns > 0; searches++) {
        count_down(&searches);
        await_none(&forks, &patience);
    }
    int result = LIBC(dl_iterate_phdr)(visit, context);
    count_down(&searches);
    return result;
}

void loader_lock_before_fork(void)
{
    if (!unwind_needs_loaders_lock())
        return;
    struct patience patience = patience_of_ms(PATIENCE_MS);
    is_forking = true;
    forks++;
    await_none(&searches, &patience);
}

void loader_lock_after_fork(bool is_child)
{
    if (!unwind_needs_loaders_lock())
        return;
    is_forking = false;
    if (is_child)
        searches = forks = 0;
    else
        count_down(&forks);
}
