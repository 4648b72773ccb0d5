#!/bin/bash
# about: While a save through libtrace.h is held up by its reader, the watcher still samples, and scans a child that exits. Afterwards it has given the memory back.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include "preload/libtrace.h"
#include "tests/cases/case.h"
static void *save(void *unused)
{
    CHECK(libtrace_save(LIBTRACE_CHROME, "pipe") == 0);
    return unused;
}
NOINLINE void forget(void) { sink = malloc(100000); sink = NULL; }
int main(int count, char **words)
{
    if (count > 1) {
        for (int i = 0; i < 20; i++)
            forget();
        return 0;
    }
    int null = open("/dev/null", O_WRONLY), reader = open("pipe", O_RDONLY | O_NONBLOCK);
    for (int i = 0; i < 300000; i++)
        CHECK(write(null, "x", 1) == 1);
    pthread_t saver = start(save, NULL);
    CHECK(poll(&(struct pollfd){reader, POLLIN}, 1, -1) == 1);
    /* Only a sample can see this. A scanned child shows that the watcher has had another turn. */
    char *held = memset(sink = malloc(64 << 20), 1, 64 << 20);
    CHECK(system("./app child && ./app child") == 0);
    free(held);
    static char bytes[1 << 16];
    CHECK(fcntl(reader, F_SETFL, 0) == 0);
    while (read(reader, bytes, sizeof bytes) > 0)
        continue;
    join(saver);
    CHECK(system(getenv("AT_END")) == 0);
}
C
mkfifo pipe
export AT_END="awk '/^RssAnon/ { print int(\$2 / 1024) }' /proc/\$(pgrep -of 'libtrace watc[h] $work/')/status >megabytes"
trace --leaks all --min-wait-time 0 -- ./app
expect "$(report '[.processes[] | select(.heap.unreachable_bytes >= 1900000)] | length')" 2
expect "$(sql "select max(value) > 60e6 from counter join process_counter_track t on track_id = t.id
    where name = 'RSS bytes'")" 1
(($(cat megabytes) < 4)) || fail "the watcher still holds $(cat megabytes) MB"
