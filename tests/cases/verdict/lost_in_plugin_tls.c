// about: A loaded plug-in keeps a buffer for each thread in its TLS. Those of live threads are kept; that of an ended thread is lost.
// plugin: libscratch.so -DPLUGIN
// exit: 0
// report: .processes[0].heap.unreachable_bytes => 7000
#include <dlfcn.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
static __thread void *volatile buffers[20000];
void scratch(long size)
{
    buffers[12345] = malloc(size);
}
#else
static void (*use)(long);
static volatile int ready;

static void *stays(UNUSED void *unused)
{
    use(5000);
    for (ready = 1;;)
        pause();
}

static void *ends(UNUSED void *unused)
{
    use(7000);
    return NULL;
}

int main(void)
{
    CHECK(use = dlsym(dlopen("./libscratch.so", RTLD_NOW), "scratch"));
    CHECK(!dlopen("./absent.so", RTLD_NOW) && dlerror());
    use(6000);
    start(stays, NULL);
    while (!ready)
        usleep(1000);
    join(start(ends, NULL));
}
#endif
