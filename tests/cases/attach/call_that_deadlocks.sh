#!/bin/bash
# A program waits in poll while it holds the lock of its own allocator, which no stack shows. The
# loading is given up, and the program goes on, and can load a library of its own.
# slow: It waits for 5 s.
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include "tests/cases/serving.h"
#include <dlfcn.h>
void *__libc_malloc(size_t bytes);
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
void *malloc(size_t bytes)
{
    pthread_mutex_lock(&heap_lock);
    void *block = __libc_malloc(bytes);
    pthread_mutex_unlock(&heap_lock);
    return block;
}
static void *load(void *name)
{
    return dlopen(name, RTLD_NOW);
}
int main(void)
{
    pthread_mutex_lock(&heap_lock);
    for (be_ready(); serving();)
        poll(NULL, 0, 5);
    pthread_mutex_unlock(&heap_lock);
    CHECK(join(start(load, "libresolv.so.2")));
}
C
serve ./server
refused 'a call that we made in it crashed or hung, and was given up*'
rounds 3
stop_serving
