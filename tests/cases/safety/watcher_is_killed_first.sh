#!/bin/bash
# about: A program outgrows its container's 128 MB. The kernel kills the watcher first, which the program does not notice, and `recover` has all that it did.
# needs: qemu-system-x86_64
# slow: It boots a virtual machine.
. "${0%/*}/../case.sh"
. "$root/tests/cases/limited.sh"
compile hog <<'C'
/* hog EVENTS KILLS: grows until the group's events show that many kills, and then frees it all */
#include <fcntl.h>
#include <string.h>
#include "preload/libtrace.h"
#include "tests/cases/case.h"
static void *volatile table[4096];
static int kills(int fd)
{
    char text[256] = "";
    CHECK(pread(fd, text, sizeof text - 1, 0) > 0);
    return atoi(strstr(text, "oom_kill ") + strlen("oom_kill "));
}
int main(int count, char **words)
{
    int fd = open(words[1], O_RDONLY), blocks = 0;
    CHECK(libtrace_save(LIBTRACE_SUMMARY, "/dev/null") == 0); /* so the watcher has started */
    /* The last steps are smaller than what the watcher gives back. */
    for (int bytes = 120 << 20; kills(fd) < atoi(words[2]); bytes = 32 << 10)
        table[blocks++] = memset(malloc(bytes), 1, bytes);
    while (blocks)
        free(table[--blocks]);
}
C
in_vm hog <<'SH'
limited survivor $traced hog /sys/fs/cgroup/survivor/memory.events 1
limited victim $traced hog /sys/fs/cgroup/victim/memory.events 9
as-user libtrace recover 2>recover.err
SH
expect "$(cat survivor); $(cat victim)" 'status 0, oom_kill 1; status 137, oom_kill 2'
expect "$("$libtrace" report --json survivor.pftrace | jq '.processes[0].heap.unreachable_bytes')" 0
for name in survivor victim; do
    mv $name.pftrace t.pftrace || fail "$name has no trace: $(cat $name.err recover.err)"
    expect "$name: $(report '.partial, .processes[0].heap.peak_bytes > 125e6')" "$name: false true"
done
