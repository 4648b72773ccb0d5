#include "export/analysis/paths.h"

void path_uses_count(struct path_uses *uses, const struct model *model)
{
    VEC_EACH (total, &model->totals.call_totals) {
        if (total->category != CATEGORY_IO && total->category != CATEGORY_MMAP)
            continue;
        struct path_use *use =
            VEC_AT_KEY(&uses->list, &uses->places, total->object, (struct path_use){0});
        uint64_t done = total->count > total->errors ? total->count - total->errors : 0;
        bool stream = path_is_stream(model_string(model, total->object));
        if (total->category == CATEGORY_MMAP) {
            use->maps += done;
        } else if (total->action == ACTION_OPEN) {
            use->opens += done;
        } else if (total->action == ACTION_READ) {
            use->reads += done;
            uses->stream_reads += stream ? done : 0;
        } else if (total->action == ACTION_WRITE) {
            use->writes += done;
            uses->stream_writes += stream ? done : 0;
        } else if (total->action == ACTION_SYNC) {
            use->syncs += done;
        } else if (total->traits & TRAIT_REMOVES) {
            use->removals += done;
        } else if (total->traits & TRAIT_ACCEPTS) {
            use->accepts += done;
        }
    }
}

void path_uses_free(struct path_uses *uses)
{
    map_free(&uses->places);
    VEC_FREE(&uses->list);
}
