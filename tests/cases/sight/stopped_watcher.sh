#!/bin/bash
# about: A program unpacks and loads 100 modules while the watcher is stopped. It waits in vain for one of them at most.
. "${0%/*}/../case.sh"
compile plugin.so -shared -fPIC <<<'int run(void) { return 0; }'
compile app <<'C'
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include "tests/cases/case.h"
int main(void)
{
    SAY("ready");
    CHECK(getchar() == '\n');
    for (int i = 0; i < 100; i++) {
        char path[32];
        sprintf(path, "./%d.so", i);
        int to = creat(path, 0755), from = open("plugin.so", O_RDONLY);
        CHECK(sendfile(to, from, NULL, 1 << 24) > 0 && close(to) == 0 && close(from) == 0);
        CHECK(dlopen(path, RTLD_NOW) && unlink(path) == 0);
    }
    SAY("loaded");
}
C
stall() {
    eventually grep -q ready out
    watcher=$(watcher_pid) && kill -STOP "$watcher" || exit
    trap 'kill -CONT "$watcher"' EXIT
    echo
    eventually grep -q loaded out && touch in_time
}
: >out
stall | trace ./app
[ -e in_time ] || fail "the program was held up for each module"
