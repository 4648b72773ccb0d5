/* Threads of our own. The default stack would take 8 MB of limits that are the program's too. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "export/proc/optional_call.h"

static inline bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument,
                                size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    /* libc gives no advice about a stack that it has not made. */
    void *stack = optional_call_allows_madvise()
                      ? MAP_FAILED
                      : mmap(NULL, stack_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack != MAP_FAILED)
        pthread_attr_setstack(&attributes, stack, stack_bytes);
    bool started = pthread_create(thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
