// about: A host without the C++ runtime loads a C++ plug-in that throws and calls pthread_exit, which breaks if a second unwinder's _Unwind symbols come first.
// flags: -fno-exceptions -Wl,--as-needed
// plugin: runtime.so -DPLUGIN
// exit: 0
// leak: leak_in_plugin_catch 20000
// leak: leak_in_thread_exit_unwind 21000
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdexcept>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
extern "C" NOINLINE void leak_in_plugin_catch(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

extern "C" NOINLINE void leak_in_thread_exit_unwind(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

struct Guard {
    int *flag;
    ~Guard()
    {
        leak_in_thread_exit_unwind();
        *flag = 1;
    }
};

NOINLINE static void fail()
{
    throw std::runtime_error("expected");
}

extern "C" void *plugin_thread(void *flag)
{
    try {
        fail();
    } catch (const std::runtime_error &) {
        leak_in_plugin_catch();
    }
    Guard guard{static_cast<int *>(flag)};
    pthread_exit(flag);
}
#else
int main()
{
    int destroyed = 0;
    void *plugin = dlopen("./runtime.so", RTLD_NOW);
    CHECK(plugin);
    auto body = (void *(*)(void *))dlsym(plugin, "plugin_thread");
    CHECK(body && join(start(body, &destroyed)) == &destroyed);
    CHECK(destroyed);
    SAY("plug-in unwound cleanly");
}
#endif
