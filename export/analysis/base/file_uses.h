/* How each file, pipe or socket was used, by all processes. */
#pragma once

#include "export/model/file_kinds.h"
#include "export/model/model.h"

struct file_use {
    uint64_t opens, reads, writes, syncs, maps, removals, accepts; /* that succeeded */
    uint8_t kind;
};

struct file_uses {
    struct map places; /* by path */
    VEC(struct file_use) list;
    uint64_t channel_reads, channel_writes; /* on all pipes and sockets */
};

void file_uses_count(struct file_uses *uses, const struct model *model);
void file_uses_free(struct file_uses *uses);

/* Of the object of any I/O total. */
static inline const struct file_use *file_use(const struct file_uses *uses, string_id path)
{
    return &uses->list.items[map_get(&uses->places, path) - 1];
}

/* Of any I/O total. One whose own calls never asked for it goes by the others on its path. */
static inline enum file_kind file_kind_of(const struct file_uses *uses,
                                          const struct model_call_total *total)
{
    return total->file_kind > FILE_PRESUMED ? total->file_kind
                                            : file_use(uses, total->object)->kind;
}
