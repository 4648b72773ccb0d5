// about: Loads and unloads a plug-in 200 times while other threads allocate, one of them inside dl_iterate_phdr.
// plugin: racer.so -DPLUGIN
// exit: 0
// leak: leak_in_plugin_constructor 1638400
// leak: leak_after_race 20000
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void leak_in_plugin_constructor(void)
{
    void *p = malloc(8192);
    CHECK(p);
    sink = p;
}

__attribute__((constructor)) static void setup(void)
{
    leak_in_plugin_constructor();
    churn(2);
}
#else
NOINLINE void leak_after_race(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static atomic_int done;

static int visit(struct dl_phdr_info *info, size_t size, void *arg)
{
    (void)info, (void)size, (void)arg;
    churn(2);
    return 0;
}

static void *busy(void *walk)
{
    while (!done) {
        if (walk)
            dl_iterate_phdr(visit, NULL);
        churn(20);
        usleep(20);
    }
    return NULL;
}

int main(void)
{
    pthread_t a = start(busy, NULL), b = start(busy, &done);
    for (int i = 0; i < 200; i++) {
        void *plugin = dlopen("./racer.so", RTLD_NOW);
        CHECK(plugin && dlclose(plugin) == 0);
    }
    done = 1;
    join(a);
    join(b);
    leak_after_race();
    SAY("200 loads");
    return 0;
}
#endif
