#include "preload/thread/thread_name.h"

#include <string.h>
#include <sys/prctl.h>

#include "preload/thread/registry.h"
#include "preload/thread/vfork_child.h"

void thread_name_set(struct thread *thread, const char *name)
{
    char padded[sizeof thread->slot->name] = "";
    memcpy(padded, name, strnlen(name, sizeof padded - 1));
    memcpy(thread->slot->name, padded, sizeof padded);
    if (thread->tid == tracer.pid)
        memcpy(tracer.process->name, padded, sizeof padded);
}

void thread_name_read(struct thread *thread)
{
    char name[sizeof thread->slot->name];
    if (SYS(prctl, PR_GET_NAME, name) == 0)
        thread_name_set(thread, name);
}

void thread_name_given(pthread_t handle, const char *name)
{
    if (!thread_ensure() || vfork_child_calling())
        return;
    struct thread *thread = current->handle == handle ? current : registry_all();
    while (thread && (thread->handle != handle || (thread->retired_ns && thread != current)))
        thread = thread->next;
    if (thread)
        thread_name_set(thread, name);
}
