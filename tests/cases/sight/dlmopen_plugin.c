// about: A plug-in in a namespace of its own (dlmopen) keeps one block.
// truth: load_tables keeps 3000000 B, through a libc of its own, which has no hooks.
// plugin: isolated.so -DPLUGIN
// exit: 0
// report: .findings[] | [.kind, (.message | test("dlmopen"))][] => unseen true
#include <dlfcn.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void load_tables(void)
{
    CHECK(sink = malloc(3000000));
}
#else
int main(void)
{
    void *plugin = dlmopen(LM_ID_NEWLM, "./isolated.so", RTLD_NOW);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "load_tables"))();
    SAY("done");
    return 0;
}
#endif
