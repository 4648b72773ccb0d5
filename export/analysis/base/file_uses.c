#include "export/analysis/base/file_uses.h"

void file_uses_count(struct file_uses *uses, const struct model *model)
{
    VEC_EACH (total, &model->totals.call_totals) {
        if (total->category != CATEGORY_IO && total->category != CATEGORY_MMAP)
            continue;
        struct file_use *use =
            VEC_AT_KEY(&uses->list, &uses->places, total->object, (struct file_use){0});
        uint64_t done = total->count > total->errors ? total->count - total->errors : 0;
        bool is_channel = file_is_channel(total->file_kind);
        use->kind = total->file_kind > use->kind ? total->file_kind : use->kind;
        if (total->category == CATEGORY_MMAP) {
            use->maps += done;
        } else if (total->action == ACTION_OPEN) {
            use->opens += done;
        } else if (total->action == ACTION_READ) {
            use->reads += done;
            uses->channel_reads += is_channel ? done : 0;
        } else if (total->action == ACTION_WRITE) {
            use->writes += done;
            uses->channel_writes += is_channel ? done : 0;
        } else if (total->action == ACTION_SYNC) {
            use->syncs += done;
        } else if (total->traits & TRAIT_REMOVES) {
            use->removals += done;
        } else if (total->traits & TRAIT_ACCEPTS) {
            use->accepts += done;
        }
    }
}

void file_uses_free(struct file_uses *uses)
{
    map_free(&uses->places);
    VEC_FREE(&uses->list);
}
