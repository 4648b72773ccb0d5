#!/bin/bash
# about: Identical runs pass the gate of diff, however coarsely their heap was sampled. Ten times the heap does not.
#   Three standard deviations are passed now and then by chance, so two of the 20 pairs may fail.
. "${0%/*}/../case.sh"
compile index <<'C'
#include "tests/cases/case.h"
static void **volatile entries;
NOINLINE void add_entry(void)
{
    void **entry = calloc(1, 200);
    *entry = entries, entries = entry;
}
NOINLINE void parse_line(void) { sink = malloc(2000), free(sink); }
int main(int count, char **words)
{
    for (int i = atoi(words[1]); i; i--)
        parse_line(), add_entry();
}
C
run() { trace --sample-interval 1M -- ./index "$1" && mv t.pftrace "$2"; }
gate() { "$libtrace" diff --fail-over 10 "$1" "$2" >/dev/null 2>&1; }
run 60000 0.pftrace
failed=0
for i in {1..20}; do
    run 60000 "$i.pftrace"
    gate $((i - 1)).pftrace "$i.pftrace" && gate "$i.pftrace" $((i - 1)).pftrace || failed=$((failed + 1))
done
run 600000 grown.pftrace
gate 0.pftrace grown.pftrace
expect "grown: $?" 'grown: 1'
((failed <= 2)) || fail "the gate failed for $failed of 20 pairs of identical runs"
