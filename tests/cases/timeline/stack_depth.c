// about: Inlined frames appear in order, a deep stack is cut at its outer end, and only the chosen category is recorded.
// env: LIBTRACE_STACK_DEPTH=12
// env: LIBTRACE_EVENTS=heap
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// leak: inlined_inner 20000
// leak: leak_at_bottom 30000
// sql: with recursive stack(step, name, parent_id) as (select 0, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'inlined_inner' union select step + 1, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id join stack on c.id = stack.parent_id) select name from stack where step < 4 order by step => inlined_inner; inlined_outer; host; main
// sql: with recursive stack(step, name, parent_id) as (select 0, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'inlined_inner' union select step + 1, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id join stack on c.id = stack.parent_id) select count(*) from stack where name = '[truncated]' => 0
// sql: with recursive stack(step, name, parent_id) as (select 0, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'leak_at_bottom' union select step + 1, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id join stack on c.id = stack.parent_id) select name from stack where parent_id is null => [truncated]
// sql: with recursive stack(step, name, parent_id) as (select 0, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'leak_at_bottom' union select step + 1, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id join stack on c.id = stack.parent_id) select sum(name = 'descend') between 9 and 11, sum(name = 'main') from stack => 1 0
// sql: select extract_arg(arg_set_id, 'debug.caller') glob 'inlined_inner (*stack_depth.c:500)' from slice where name = 'malloc' and extract_arg(arg_set_id, 'debug.bytes') = 20000 => 1
// sql: select count(*) from slice where category in ('io', 'wait', 'mmap', 'lock') => 0
// sql: select count(*) from stack_profile_frame f join stack_profile_mapping m on m.id = f.mapping where m.name glob '*/libtrace.so' => 0
#include "tests/cases/case.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void inlined_inner(void)
{
#line 500
    CHECK(sink = malloc(20000));
}

INLINE void inlined_outer(void)
{
    inlined_inner();
    sink = NULL;
}

NOINLINE void host(void)
{
    inlined_outer();
}

NOINLINE void leak_at_bottom(void)
{
    CHECK(sink = malloc(30000));
}

NOINLINE void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        leak_at_bottom();
    sink = NULL;
}

int main(void)
{
    host();
    descend(40);
    usleep(2000);
    SAY("done");
    return 0;
}
