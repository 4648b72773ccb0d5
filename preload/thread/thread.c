#include "preload/thread/thread.h"

static BULKY struct thread detached;
static struct thread opaque = {.state = THREAD_OPAQUE};
__thread struct thread *current = &detached;

void thread_detach(void)
{
    current = &detached;
}

struct thread *thread_hide(void)
{
    INVARIANT(detached.state == THREAD_DETACHED && opaque.state == THREAD_OPAQUE);
    INVARIANT(
        !(detached.small_limit | opaque.small_limit | detached.categories | opaque.categories));
    struct thread *hidden = current;
    current = &opaque;
    SIGNAL_FENCE();
    return hidden;
}

void thread_reveal(struct thread *hidden)
{
    SIGNAL_FENCE();
    current = hidden;
}

void thread_bind(struct thread *thread, int32_t tid)
{
    thread->tid = thread->slot->tid = tid;
    thread->slot->given_name = 0;
    thread->categories = image.categories;
    thread->pauses = 0;
    thread_change_scope(thread);
}
