#!/bin/bash
# about: Modules that are opened with RTLD_DEEPBIND, linked in several ways, and those with a malloc of their own or no start-up code.
# truth: The first kind is recorded like any other. The others are left as they are, and reported.
. "${0%/*}/../case.sh"
cat >plugin.c <<'C'
#include <fcntl.h>
#include <string.h>
#include "tests/cases/case.h"
static void (*volatile release)(void *) = free;
#ifdef OWN
static char pool[1 << 20];
void *malloc(size_t bytes) { return bytes ? pool : NULL; }
#endif
__attribute__((constructor)) static void plugin_start(void) { CHECK(sink = malloc(70000)); }
void run(void *first, void *second)
{
    free(first);
    release(second);
    CHECK(release == free && write(open("log", O_WRONLY | O_CREAT, 0600), "12345", 5) == 5);
#ifdef OWN
    CHECK(sink == pool);
#endif
}
C
compile host <<'C'
#include <dlfcn.h>
#include "tests/cases/case.h"
NOINLINE static void *make_message(void) { CHECK(sink = malloc(200000)); return sink; }
int main(int argc, char **argv)
{
    void *plugin = dlopen("./plugin.so", RTLD_DEEPBIND | (argc > 1 && argv[1] ? RTLD_LAZY : RTLD_NOW));
    CHECK(plugin);
    ((void (*)(void *, void *))dlsym(plugin, "run"))(make_message(), make_message());
}
C
figures='([.top.leaked[] | select(.leaked_bytes > 50000) | .function, .leaked_bytes] | join(" ")),
    (.files[] | select(.path | endswith("/log")) | .written_bytes), .findings[].kind'
for flags in -Wl,-z,lazy -Wl,-z,now,-z,relro -fno-plt; do
    compile plugin.so -shared -fPIC "$flags" <plugin.c
    for lazy in "" lazy; do
        trace ./host $lazy
        expect "$flags $lazy $(report "$figures")" "$flags $lazy plugin_start 70000 5"
    done
done
compile plugin.so -shared -fPIC -DOWN -fno-builtin <plugin.c
trace ./host lazy
expect "$(report '.findings[] | .kind, .message')" "unseen *RTLD_DEEPBIND*"
compile plugin.so -shared -fPIC -nostartfiles <plugin.c
trace ./host lazy
expect "$(report '.findings[] | .kind, .message')" "unseen *RTLD_DEEPBIND*"
