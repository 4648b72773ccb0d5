// about: One request in a hundred loses 200 B, long after sampling has begun, and with no pause.
// exit: 0
// finding: growth reject_request
// report: .findings[0] | .unreachable, (.bytes / 4000000 - 1 | fabs) < 0.3 => true true
// decoys: fill_table grows three times as fast, and stays reachable.
#include <string.h>

#include "tests/cases/case.h"

static void *volatile table[60000];

NOINLINE void fill_table(int i)
{
    table[i] = calloc(1, 200);
}
NOINLINE void reject_request(void)
{
    sink = calloc(1, 200);
}
NOINLINE void serve_request(void)
{
    free(sink = calloc(1, 72));
}

int main(void)
{
    for (int i = 0; i < 2000000; i++) {
        if (i % 100 == 0)
            reject_request();
        if (i % 34 == 0)
            fill_table(i / 34);
        serve_request();
    }
}
