// about: A leak of 100 MB in small blocks is estimated without bias, while a short start and a large block stay exact.
// exit: 0
// leak: leak_early 4800
// leak: leak_large 50000
// sql: with recursive under(id) as (select c.id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'leak_small' union select c.id from stack_profile_callsite c join under on c.parent_id = under.id) select sum(size) between 85000000 and 115000000 from heap_profile_allocation where callsite_id in under => 1
// sql: with recursive under(id) as (select c.id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'leak_small' union select c.id from stack_profile_callsite c join under on c.parent_id = under.id) select sum(count) between 425000 and 575000 from heap_profile_allocation where callsite_id in under => 1
// sql: with recursive under(id) as (select c.id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'leak_early' union select c.id from stack_profile_callsite c join under on c.parent_id = under.id) select sum(count) from heap_profile_allocation where callsite_id in under => 100
// sql: select count(*) from slice where category = 'heap' and extract_arg(arg_set_id, 'debug.caller') glob 'leak_small (*' => 0
// sql: select name, extract_arg(arg_set_id, 'debug.bytes') from slice where category = 'heap' and extract_arg(arg_set_id, 'debug.caller') glob 'leak_large (*' => malloc 50000
#include "tests/cases/case.h"

NOINLINE void leak_early(void)
{
    CHECK(sink = malloc(48));
}

NOINLINE void leak_small(void)
{
    CHECK(sink = malloc(200));
}

NOINLINE void leak_large(void)
{
    CHECK(sink = malloc(50000));
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        leak_early();
    for (int i = 0; i < 500000; i++)
        leak_small();
    leak_large();
    SAY("done");
    return 0;
}
