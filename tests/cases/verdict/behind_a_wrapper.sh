#!/bin/bash
# about: A short program with 20 MB of heap loses one block. That is found by default, whatever
# starts it.
# needs: make
. "${0%/*}/../case.sh"
compile app <<'C'
#include <string.h>
#include "tests/cases/case.h"
static void *volatile cache[20000];
NOINLINE void read_config(void) { sink = calloc(1, 70000), sink = NULL; }
int main(void)
{
    for (int i = 0; i < 20000; i++)
        cache[i] = memset(malloc(1000), 1, 1000);
    read_config();
    churn(100);
}
C
printf 'all:\n\t./app\n' >Makefile
missed=
for command in './app' 'timeout 60 ./app' "sh -c './app; true'" 'env MODE=test ./app' make; do
    eval "trace $command"
    [ "$(report '.findings[] | select(.function == "read_config") | .kind, .bytes')" = 'leak 70000' ] ||
        missed+=" [$command: $(report '.processes[] | select(.name == "app") | .heap.not_scanned')]"
done
[ -z "$missed" ] || fail "the leak was missed:$missed"
