// about: A service's plug-in is unlinked after loading, and keeps every session in a variable.
// truth: open_session grows, kept by sessions.
// plugin: keeper.so -DPLUGIN -Wl,--build-id=none
// env: LIBTRACE_LEAKS=all
// exit: 0
// finding: growth open_session
// report: .findings[0].retained_by[0] => sessions
#include <dlfcn.h>
#include <string.h>

#include "tests/cases/case.h"

enum { SESSIONS = 300, SESSION_BYTES = 8000 };

#ifdef PLUGIN
static void *volatile sessions[SESSIONS];

NOINLINE void open_session(int number)
{
    CHECK(sessions[number] = malloc(SESSION_BYTES));
    memset(sessions[number], 1, SESSION_BYTES);
}
#else
int main(void)
{
    CHECK(link("keeper.so", "passing.so") == 0);
    void *plugin = dlopen("./passing.so", RTLD_NOW);
    CHECK(plugin && unlink("passing.so") == 0);
    for (int i = 0; i < SESSIONS; i++) {
        ((void (*)(int))dlsym(plugin, "open_session"))(i);
        usleep(1000);
    }
    return 0;
}
#endif
