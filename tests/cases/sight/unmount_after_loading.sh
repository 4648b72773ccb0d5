#!/bin/bash
# about: A program loads a module from a mount of the run's own, and never uses it. The mount can be removed afterwards.
# needs: root
. "${0%/*}/../case.sh"
mkdir image mounted
compile image/plugin.so -shared -fPIC <<<'int run(void) { return 0; }'
compile app <<'C'
#include <dlfcn.h>
#include <sys/mount.h>
#include "tests/cases/case.h"
int main(void)
{
    CHECK(mount("image", "mounted", NULL, MS_BIND, NULL) == 0);
    void *plugin = dlopen("mounted/plugin.so", RTLD_NOW);
    usleep(100000); /* in which the watcher must not take hold of it */
    CHECK(plugin && dlclose(plugin) == 0 && unlink("missing") < 0 && umount("mounted") == 0);
}
C
unshare --mount "$libtrace" run -o t.pftrace ./app >out 2>err || fail "$(cat out err)"
