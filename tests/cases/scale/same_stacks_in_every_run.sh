#!/bin/bash
# about: Later runs of a program take their unwind rules and stacks from earlier ones. They must get the same stacks,
# about: and a new build under the same name must get its own.
. "${0%/*}/../case.sh"
build() {
    compile work -DBYTES="$1" -DINNER="$2" <<'C'
#include <alloca.h>
#include "tests/cases/case.h"
static volatile char seen;
NOINLINE void INNER(void)
{
    volatile char room[BYTES];
    room[0] = 1;
    sink = malloc(100000);
    seen = room[0];
}
NOINLINE void large(void) { volatile char room[100000]; room[0] = 1; INNER(); seen = room[0]; }
NOINLINE void varying(int bytes) { volatile char *room = alloca(bytes); *room = 1; large(); seen = *room; }
int main(int count, char **words)
{
    CHECK(access("out", F_OK) == 0); /* a first stack, which makes the modules known */
    varying(atoi(words[1]));
    return seen - 1;
}
C
}
build 200 first && mv work first && build 600 second && mv work second
trace bash -c "for build in first second; do cp --remove-destination \$build work
    for i in {1..40}; do $work/work \$((i * 64)) || exit; done; done"
"$libtrace" export --format folded --profile allocated -o folded t.pftrace || fail "no export"
bytes() { awk -v end="$1" 'index($0, end) { sum += $NF } END { print sum + 0 }' folded; }
expect "$(bytes ';main;varying;large;first') $(bytes ';main;varying;large;second')" '4000000 4000000'
