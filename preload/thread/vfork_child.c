#include "preload/thread/vfork_child.h"

#include "preload/thread/thread.h"

enum { MAX_CHILD_FILTERS = 8 }; /* any more bind the parent too, which is safe */

static __thread struct borrowed {
    uint32_t depth; /* the child may call vfork too */
    ref child;
    uint32_t categories;
    bool pids_differ;
    uint8_t filter_count, filters[MAX_CHILD_FILTERS];
} borrowed;

void vfork_child_start(ref child)
{
    if (borrowed.depth) {
        borrowed.depth++;
        return;
    }
    long pid = SYS(getpid);
    borrowed = (struct borrowed){.child = child ? child : REF_OTHER,
                                 .categories = current->categories,
                                 .pids_differ = pid > 0 && pid != tracer.pid};
    tracer.detour += DETOUR_VFORK_CHILD;
    borrowed.depth = 1;
    if (current->slot)
        current->categories &= 1 << CATEGORY_HEAP;
}

static void take_back(void)
{
    if (!__atomic_exchange_n(&borrowed.depth, 0, __ATOMIC_RELAXED)) /* a handler came first */
        return;
    if (current->slot)
        current->categories = borrowed.categories;
    tracer.detour -= DETOUR_VFORK_CHILD;
    while (borrowed.filter_count)
        seccomp_remove(borrowed.filters[--borrowed.filter_count]);
}

void vfork_child_end(void)
{
    if (borrowed.depth > 1)
        borrowed.depth--;
    else
        take_back();
}

void vfork_child_check(void)
{
    if (borrowed.depth && borrowed.pids_differ && SYS(getpid) == tracer.pid)
        take_back();
}

ref vfork_child_calling(void)
{
    vfork_child_check();
    return borrowed.depth ? borrowed.child : 0;
}

void vfork_child_note_filter(unsigned number)
{
    if (borrowed.filter_count < MAX_CHILD_FILTERS)
        borrowed.filters[borrowed.filter_count++] = number;
}

void vfork_child_forget(void)
{
    borrowed = (struct borrowed){0};
}
