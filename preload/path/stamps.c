#include "preload/path/stamps.h"

COLD struct stamps *stamps_table_slowly(void)
{
    struct stamps *table = recording_get(&recording.header->stamps, sizeof *table);
    if (!table)
        recording.header->path_lost = true;
    STORE(&tracer.stamps, table);
    return table;
}
