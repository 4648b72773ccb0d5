#!/bin/bash
# about: A snapshot finds the one lost block in a heap of 600 MB, though it may itself use only 300 MB.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <string.h>
#include "tests/cases/case.h"
struct row { struct row *next; char text[1016]; };
static struct row *volatile rows;
NOINLINE void load_certificate(void) { sink = calloc(1, 70000), sink = NULL; }
NOINLINE void wipe_stack(void) { explicit_bzero((char[20000]){0}, 20000); }
int main(void)
{
    for (int i = 0; i < 600000; i++) {
        struct row *row = calloc(1, sizeof *row);
        row->next = rows, rows = row;
    }
    load_certificate();
    wipe_stack();
    CHECK(fclose(fopen("ready", "w")) == 0);
    while (access("stop", F_OK) && access("ready", F_OK) == 0)
        usleep(20000);
}
C
LIBTRACE_QUIET=1 LIBTRACE_LEAKS=off LD_PRELOAD=$library ./server >out &
await ready
(ulimit -v 300000 && "$libtrace" snapshot $! --leaks all -o t.pftrace 2>err)
touch stop
wait $! || fail "the server was disturbed: $(cat out)"
expect "$(report '.processes[0].heap.not_scanned, (.findings[] | select(.kind == "leak") | .function, .bytes)')" \
    'null load_certificate 70000'
