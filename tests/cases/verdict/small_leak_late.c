// about: One bad record, late in a long input, loses one small block. Does the default run admit that something is lost?
// exit: 0
// report: .processes[0].heap.unreachable_blocks => 1
// truth: reject_record loses 48 bytes, after 90,000 allocations. The scan walks that block, though it has no stack for it.
#include "tests/cases/case.h"
#include <string.h>

NOINLINE void reject_record(int id)
{
    char *reason = malloc(48);
    CHECK(reason);
    snprintf(reason, 48, "record %d is empty", id);
    puts(sink = reason);
}

NOINLINE void import_record(int id)
{
    char *record = malloc(100 + id % 100);
    CHECK(sink = record);
    memset(record, 1, 100);
    if (id == 90000)
        reject_record(id);
    free(record);
}

int main(void)
{
    for (int id = 0; id < 100000; id++)
        import_record(id);
}
