#!/bin/bash
# about: Whether descriptors leak does not depend on which calls are long enough for the timeline.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include "tests/cases/case.h"
NOINLINE void open_page(int id, int leaks)
{
    static int cache[40];
    char path[32];
    if (cache[id % 40] && !(leaks && id % 3 == 0))
        close(cache[id % 40]);
    sprintf(path, "page-%d", id);
    CHECK((cache[id % 40] = open(path, O_RDWR | O_CREAT, 0600)) > 0 && unlink(path) == 0);
}
int main(int count, char **words)
{
    for (int id = 0; id < 600; id++)
        open_page(id, count > 1);
}
C
for threshold in 0 10us 1s; do
    trace --min-wait-time $threshold ./app
    expect "$threshold $(report '.findings | length')" '* 0'
    trace --min-wait-time $threshold ./app leak
    expect "$threshold $(report '.findings[] | .kind, .function')" '* fd-leak open_page'
done
