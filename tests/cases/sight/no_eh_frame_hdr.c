// about: The program has .eh_frame but no .eh_frame_hdr, as when a linker gives up on the search table.
// truth: The block's stack is add_row, load_sheet, main.
// flags: -Wl,--no-eh-frame-hdr
// exit: 0
// leak: add_row 85000
// sql: with recursive stack(step, name, parent_id) as (select 0, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'add_row' union select step + 1, f.name, c.parent_id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id join stack on c.id = stack.parent_id) select name from stack where step < 3 order by step => add_row; load_sheet; main
#include "tests/cases/case.h"

NOINLINE void add_row(void)
{
    CHECK(sink = malloc(85000));
}

NOINLINE void load_sheet(void)
{
    add_row();
    sink = NULL;
}

int main(void)
{
    load_sheet();
    SAY("done");
    return 0;
}
