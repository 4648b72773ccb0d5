// about: Long after sampling has begun, a record with two strings is lost for each row. One finding names the record's maker, as in a short run.
// exit: 0
// report: .findings[].function => read_record
// report: .processes[0].heap.unreachable_blocks => 300000
// report: .findings[0].bytes | . > 20000000 and . < 30000000 => true
#include <string.h>

#include "tests/cases/case.h"

struct record {
    char *volatile name, *volatile body;
    long id, spare[3];
};

NOINLINE char *read_name(void)
{
    return sink = calloc(1, 20);
}

NOINLINE char *read_body(void)
{
    return sink = calloc(1, 180);
}

NOINLINE void read_record(long id)
{
    struct record *record = sink = calloc(1, sizeof *record);
    record->id = id;
    record->name = read_name();
    record->body = read_body();
    sink = NULL;
}

int main(void)
{
    churn(50000);
    for (long id = 0; id < 100000; id++)
        read_record(id);
    explicit_bzero((char[20000]){0}, 20000);
}
