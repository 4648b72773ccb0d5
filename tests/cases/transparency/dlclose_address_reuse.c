// about: Two plug-ins with the same code layout but different names and frame sizes are loaded in turn at the same address and unloaded before exit.
// plugin: first.so -DPLUGIN=leak_in_first -DBYTES=10000 -DFRAME=256
// plugin: second.so -DPLUGIN=leak_in_other -DBYTES=17000 -DFRAME=3000
// exit: 0
// leak: leak_in_first 30000
// leak: leak_in_other 51000
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void *PLUGIN(void)
{
    volatile char frame[FRAME];
    for (int i = 0; i < FRAME; i++)
        frame[i] = 0x5a;
    void *p = malloc(BYTES);
    CHECK(p && frame[0] == 0x5a);
    return p;
}
#else
int main(void)
{
    for (int i = 0; i < 6; i++) {
        const char *path = i % 2 ? "./second.so" : "./first.so";
        void *plugin = dlopen(path, RTLD_NOW);
        CHECK(plugin);
        void *(*entry)(void) =
            (void *(*)(void))dlsym(plugin, i % 2 ? "leak_in_other" : "leak_in_first");
        CHECK(entry);
        sink = entry();
        CHECK(dlclose(plugin) == 0);
        CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL);
    }
    SAY("six loads and unloads");
    return 0;
}
#endif
