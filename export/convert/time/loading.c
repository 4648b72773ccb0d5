#include "export/convert/time/loading.h"

#include "export/base/numbers.h"
#include "symbolize/base/memory.h"

/* If not, an untraced program ran in between. The kernel names an image after its file. */
static bool follows_directly(struct reader *reader, const struct recorded_process *image,
                             const struct recorded_process *before)
{
    const char *path = model_string(reader->model, reader_name(reader, before->exec_path));
    return (before->origin == ORIGIN_SPAWN || before->ending == RECORDED_EXEC) &&
           strncmp(lbasename(path), image->first_name, sizeof image->first_name - 1) == 0;
}

uint64_t loading_ns_of(struct reader *reader, const struct recorded_process *image,
                       const struct recorded_process *before)
{
    const struct recording_header *header = reader->header;
    if (header->revision < 2 || image->origin != ORIGIN_IMAGE)
        return 0;
    uint64_t ns = counted_since(before ? before->end_cpu_ns : 0, image->start_cpu_ns);
    if (image == recording_record(reader->file, header->root, sizeof *image))
        ns = header->root_loading_us * 1000ull;
    else if (!(before && follows_directly(reader, image, before)) &&
             !loading_can_take(ns, image->start_rss_bytes))
        return 0;
    uint64_t earliest = !before ? 0 : before->end ? before->end : before->start;
    return least(ns,
                 time_between(reader_time(reader, earliest), reader_time(reader, image->start)));
}
