// about: Blocks on both sides of the default threshold, a realloc across it, a peak that is gone by the end, and a file mapping.
// flags: -fno-builtin
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// leak: at_the_boundary 12288
// leak: grow 70000
// leak: spike 0
// sql: select name, extract_arg(arg_set_id, 'debug.bytes'), dur from slice where category = 'heap' and extract_arg(arg_set_id, 'debug.caller') glob 'at_the_boundary (*' order by 2 => malloc 4096 0; calloc 4097 0
// sql: select extract_arg(arg_set_id, 'debug.bytes') from slice where name = 'realloc' and extract_arg(arg_set_id, 'debug.caller') glob 'grow (*' order by ts => 5000; 70000
// sql: select count(*) from slice where name = 'free' and extract_arg(arg_set_id, 'debug.address') in (select extract_arg(arg_set_id, 'debug.address') from slice where name = 'malloc' and extract_arg(arg_set_id, 'debug.caller') glob 'spike (*') => 8
// sql: with recursive under(id) as (select c.id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'spike' union select c.id from stack_profile_callsite c join under on c.parent_id = under.id) select sum(size), sum(count) from heap_profile_allocation where callsite_id in under group by ts order by ts => 8000000 8; -8000000 -8
// sql: with recursive under(id) as (select c.id from stack_profile_callsite c join stack_profile_frame f on f.id = c.frame_id where f.name = 'grow' union select c.id from stack_profile_callsite c join under on c.parent_id = under.id) select coalesce(sum(size), 0) from heap_profile_allocation where callsite_id in under and ts = (select min(ts) from heap_profile_allocation) => 0
// sql: select count(distinct ts), min(heap_name), max(heap_name) from heap_profile_allocation => 2 libc.malloc libc.malloc
// sql: select name, extract_arg(arg_set_id, 'debug.bytes') from slice where category = 'mmap' and extract_arg(arg_set_id, 'debug.caller') glob 'map_file (*' order by ts => mmap 131072; munmap 131072
// sql: select count(*) from slice where name = 'mmap' and extract_arg(arg_set_id, 'debug.path') glob '/*/mapped.bin' => 1
// sql: select count(distinct name) from process_counter_track where name in ('Heap bytes', 'RSS bytes', 'Mapped bytes', 'Open files', 'CPU %') => 5
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/cases/case.h"

NOINLINE void at_the_boundary(void)
{
    CHECK(sink = malloc(4095));
    CHECK(sink = malloc(4096));
    CHECK(sink = calloc(17, 241));
}

NOINLINE void spike(void)
{
    void *blocks[8];
    for (int i = 0; i < 8; i++)
        CHECK(blocks[i] = malloc(1000000));
    for (int i = 0; i < 8; i++)
        free(blocks[i]);
    sink = NULL;
}

NOINLINE void grow(void)
{
    CHECK(sink = malloc(100));
    CHECK(sink = realloc(sink, 5000));
    CHECK(sink = realloc(sink, 70000));
}

NOINLINE void map_file(void)
{
    int fd = open("mapped.bin", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(fd, 131072) == 0);
    char *map = mmap(NULL, 131072, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(map != MAP_FAILED && map[0] == 0 && munmap(map, 131072) == 0);
}

int main(void)
{
    at_the_boundary();
    map_file();
    spike();
    grow();
    SAY("done");
    return 0;
}
