#!/bin/bash
# about: LeakSanitizer finds the same leaks under the library, whose tables also point to those blocks.
. "${0%/*}/../case.sh"
compile leaks -fsanitize=address <<'C'
#include "tests/cases/case.h"
static void *lose(void *unused)
{
    for (int i = 0; i < 10; i++)
        sink = malloc(i % 2 ? 100 : 100000);
    return sink = unused;
}
int main(void)
{
    join(start(lose, NULL)); /* a stack that is gone has no old pointers */
}
C
export ASAN_OPTIONS=exitcode=0
./leaks 2>untraced
expect "$(grep ^SUMMARY untraced)" '* 500500 byte(s) leaked in 10 *'
for mode in --leaks=off --exact; do
    trace "$mode" -- ./leaks
    expect "$(grep ^SUMMARY err)" '* 500500 byte(s) leaked in 10 *'
done
