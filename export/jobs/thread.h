/* Threads of our own. The default stack would take 8 MB of limits that are the program's too. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

static inline bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument,
                                size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    bool started = pthread_create(thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
