// about: A large table is lost with the 5,000 small blocks that it held, of which few are tracked. One finding has them all.
// exit: 0
// report: .findings[] | .function, .estimated => build_index false
// report: .processes[0].heap.unreachable_blocks => 5001
#include <string.h>

#include "tests/cases/case.h"

NOINLINE void *new_entry(void)
{
    return sink = calloc(1, 40);
}

NOINLINE void build_index(void)
{
    void *volatile *table = calloc(5000, sizeof *table);
    for (int i = 0; i < 5000; i++)
        table[i] = new_entry();
    sink = NULL;
}

NOINLINE void wipe_stack(void)
{
    explicit_bzero((char[20000]){0}, 20000);
}

int main(void)
{
    churn(50000);
    build_index();
    wipe_stack();
}
