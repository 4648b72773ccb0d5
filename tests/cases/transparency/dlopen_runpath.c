// about: Opens a plug-in by bare name through the caller's RUNPATH, which fails if a wrapper becomes dlopen's caller.
// flags: -Wl,--enable-new-dtags,-rpath,.
// plugin: by_runpath.so -DPLUGIN
// exit: 0
// leak: leak_in_runpath_plugin 20000
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void leak_in_runpath_plugin(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

#else
int main(void)
{
    void *plugin = dlopen("by_runpath.so", RTLD_NOW);
    CHECK(plugin);
    void (*entry)(void) = (void (*)(void))dlsym(plugin, "leak_in_runpath_plugin");
    CHECK(entry);
    entry();
    SAY("found through RUNPATH");
    return 0;
}
#endif
