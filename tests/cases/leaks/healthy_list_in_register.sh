#!/bin/bash
# about: A snapshot accuses no part of a list whose head is only in a register of a busy thread.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <string.h>
#include "tests/cases/case.h"
struct node { struct node *next; long values[7]; };
NOINLINE struct node *build(void)
{
    struct node *head = NULL;
    for (int i = 0; i < 1000; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = head;
        head = node;
    }
    return head;
}
NOINLINE void wipe(void) { char room[1 << 14]; explicit_bzero(room, sizeof room); }
int main(void)
{
    struct node *head = build();
    CHECK(fclose(fopen("ready", "w")) == 0);
    wipe();
    for (;;)
        __asm__ volatile("" : "+r"(head));
}
C
LIBTRACE_QUIET=1 LD_PRELOAD=$library ./app &
await ready
"$libtrace" snapshot $! --leaks all -o now.pftrace 2>err
kill $!
expect "$("$libtrace" report --json now.pftrace | jq '.processes[0].heap.unreachable_bytes')" 0
