// about: The program takes memory from the break in the middle of malloc's heap. Leaks on both sides are found, and the report says how much it could not parse.
// exit: 0
// report: .processes[0].heap | .unreachable_bytes, (.unparsed_bytes | . >= 1000000 and . < 1200000) => 14000 true
// report: [.notes[] | select(tostring | test("no blocks apart in"))] | length => 1
#include <string.h>

#include "tests/cases/case.h"

enum { OWN_BYTES = 1000000 };

static void *volatile kept[40];

NOINLINE void lose(void)
{
    sink = calloc(1, 7000);
    sink = NULL;
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    lose();
    void *volatile *own = memset(sbrk(OWN_BYTES), 'x', OWN_BYTES);
    for (int i = 0; i < 40; i++)
        kept[i] = malloc(20000);
    own[100] = malloc(9000);
    lose();
    wipe_stack();
}
