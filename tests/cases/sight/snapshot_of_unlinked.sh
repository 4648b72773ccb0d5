#!/bin/bash
# about: A snapshot, which another process converts, names a module from a memfd that has been closed.
. "${0%/*}/../case.sh"
compile plugin.so -shared -fPIC -Wl,--build-id=none <<'C'
#include "tests/cases/case.h"
static void *volatile sessions[400];
void open_session(int i) { CHECK(sessions[i] = calloc(1, 8000)); *(char *)sessions[i] = 1; }
C
compile app <<'C'
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include "tests/cases/case.h"
int main(void)
{
    char path[64];
    int fd = memfd_create("code", 0);
    CHECK(sendfile(fd, open("plugin.so", O_RDONLY), NULL, 1 << 24) > 0);
    sprintf(path, "/proc/self/fd/%d", fd);
    void (*open_session)(int) = dlsym(dlopen(path, RTLD_NOW), "open_session");
    close(fd);
    for (int i = 0; i < 400; i++)
        open_session(i);
    dprintf(1, "%d\n", getpid());
    return getchar() != EOF;
}
C
snapshot() {
    eventually test -s out
    "$libtrace" snapshot "$(cat out)" -o t.pftrace >/dev/null 2>&1
}
snapshot | "$libtrace" run -o whole.pftrace ./app >out 2>err
expect "$(report '.top.leaked[0].function, (.notes[] | select(.kind == "symbols").message)')" open_session
