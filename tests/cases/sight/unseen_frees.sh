#!/bin/bash
# about: A service hands its messages to a module that frees them where no hook sees it, and loses one block of its own.
# truth: Only lose_config leaks, whether the service exits or is killed, and nothing grows.
. "${0%/*}/../case.sh"
compile plugin.so -shared -fPIC <<'C'
#include <stdlib.h>
void consume(void *message) { free(message); }
C
compile allocator.so -shared -fPIC <<<'void *malloc(unsigned long bytes) { return 0; }'
compile host <<'C'
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include "tests/cases/case.h"
enum { ROUNDS = 100, SMALL = 7 };
static void *messages[ROUNDS + SMALL];
NOINLINE static void *make_message(size_t bytes) { return memset(malloc(bytes), 1, bytes); }
NOINLINE static void lose_config(void) { sink = calloc(1, 900); sink = NULL; }
int main(int argc, char **argv)
{
    /* Beside a second malloc, a deeply bound module is left as it is. */
    CHECK(dlopen("./allocator.so", RTLD_NOW));
    void *plugin = *argv[1] == 'n' ? dlmopen(LM_ID_NEWLM, "./plugin.so", RTLD_NOW)
                                   : dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin);
    void (*consume)(void *) = dlsym(plugin, "consume");
    lose_config();
    for (int i = 0; i < ROUNDS + SMALL; i++) {
        messages[i] = make_message(i < ROUNDS ? 200000 : 48);
        usleep(500);
    }
    for (int i = 0; i < ROUNDS + SMALL; i++) {
        consume(messages[i]);
        messages[i] = NULL;
    }
    churn(10);
    if (argc > 2)
        raise(SIGKILL);
}
C
findings='.findings[] | select(.kind != "peak") | .kind, (.function // empty)'
for way in namespace deep; do
    trace --leaks all -- ./host $way
    expect "$way $(report "$findings")" "$way @(leak lose_config unseen|unseen leak lose_config)"
    "$libtrace" run -o t.pftrace ./host $way killed 2>err
    expect "$way $(report "$findings")" "$way unseen"
done
