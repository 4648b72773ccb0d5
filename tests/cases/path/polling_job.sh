#!/bin/bash
# about: A job that polls for its input is no service, so what it keeps is no growth. One that polls idly is.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <poll.h>
#include <string.h>
#include "tests/cases/case.h"
static void *kept[200];
NOINLINE void keep(int i) { kept[i] = memset(malloc(100000), 1, 100000); sink = kept; }
int main(int count, char **words)
{
    struct pollfd input = {0, POLLIN};
    for (int i = 0; i < 200; keep(i++))
        CHECK(count > 1 ? poll(NULL, 0, 2) == 0 : poll(&input, 1, -1) == 1 && read(0, &(char){0}, 1) == 1);
}
C
compile feed <<'C'
#include "tests/cases/case.h"
int main(void) { for (int i = 0; i < 200; i++) CHECK(usleep(2000) == 0 && write(1, "", 1) == 1); }
C
trace sh -c './feed | ./app'
expect "$(report '.findings[].kind')" ''
trace ./app idle
expect "$(report '.findings[] | .kind, .function')" 'growth keep'
