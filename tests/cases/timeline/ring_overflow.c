// about: Far more events than a small ring holds: the oldest go, the latest stay, the loss is stated and the heap profile is whole.
// env: LIBTRACE_BUFFER_SIZE=1M
// exit: 0
// leak: leak_first 20000
// leak: leak_throughout 1000000
// leak: leak_last 600000
// leak: flood 0
// sql: select count(*) from slice where name = 'malloc' and extract_arg(arg_set_id, 'debug.caller') glob 'leak_first (*' => 0
// sql: select count(*) from slice where name = 'malloc' and extract_arg(arg_set_id, 'debug.caller') glob 'leak_last (*' => 100
// sql: select count(*) between 1000 and 199999 from slice where name = 'malloc' and extract_arg(arg_set_id, 'debug.caller') glob 'flood (*' => 1
// sql: with recursive under(id) as (select c.id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'flood' union select c.id from stack_profile_callsite c join under on c.parent_id = under.id) select sum(count), sum(size) from heap_profile_allocation where callsite_id in under and count > 0 => 200000 1600000000
// sql: select count(distinct name) >= 2 from slice where category = 'libtrace' => 1
#include "tests/cases/case.h"

NOINLINE void leak_first(void)
{
    CHECK(sink = malloc(20000));
}

NOINLINE void leak_throughout(void)
{
    CHECK(sink = malloc(5000));
}

NOINLINE void leak_last(void)
{
    CHECK(sink = malloc(6000));
}

NOINLINE void flood(void)
{
    for (int i = 0; i < 1000; i++) {
        CHECK(sink = malloc(8000));
        free(sink);
    }
}

int main(void)
{
    leak_first();
    for (int i = 0; i < 200; i++) {
        leak_throughout();
        flood();
    }
    for (int i = 0; i < 100; i++)
        leak_last();
    SAY("done");
    return 0;
}
