#!/bin/bash
# about: A program exits while another of its threads is halfway through unloading a module.
# truth: The loader unmaps a module before it takes it off its list, so that list is not safe to read.
. "${0%/*}/../case.sh"
compile plugin.so -shared -fPIC <<<'int answer = 42;'
compile host <<'C'
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include "tests/cases/case.h"
static sem_t exiting, unmapped;

/* It stops where dlclose or a failing dlopen may be when the process ends. */
static void *unload(void *unused)
{
    sem_wait(&exiting);
    struct link_map *plugin = dlopen("./plugin.so", RTLD_NOW);
    CHECK(plugin && munmap((void *)((uintptr_t)plugin->l_ld & -getpagesize()), 1) == 0);
    sem_post(&unmapped);
    pause();
    return unused;
}

__attribute__((destructor)) static void finish(void)
{
    sem_post(&exiting);
    sem_wait(&unmapped);
}

int main(void)
{
    pthread_t thread;
    CHECK(!sem_init(&exiting, 0, 0) && !sem_init(&unmapped, 0, 0));
    CHECK(pthread_create(&thread, NULL, unload, NULL) == 0);
}
C
./host || fail "it fails untraced"
"$libtrace" run -o t.pftrace -- ./host 2>/dev/null || fail "it ends with status $?"
