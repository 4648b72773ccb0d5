#include "export/watch/convert.h"

#include <sys/stat.h>
#include <unistd.h>

#include "export/base/memory.h"
#include "export/base/output.h"
#include "export/base/progress.h"
#include "export/perfetto/perfetto.h"
#include "export/recording/read.h"
#include "export/report/summary.h"

static bool write_trace(const struct model *model, const char *path, struct error *error)
{
    struct output output;
    progress_show("writing the trace");
    return output_open(&output, path, model->run.captured_data, error) &&
           output_close(&output, perfetto_write(model, output.stream), error);
}

bool convert(struct recording_file *file, struct code *code, const struct conversion *conversion,
             struct error *error)
{
    struct model model;
    model_init(&model);
    progress_show("reading the recording and its symbols");
    recording_read(file, code, conversion->tree_ended, &model);
    model.run.captured_data |= file->header->settings.capture_bytes > 0;
    bool usable = model.processes.count > 1;
    bool written = usable
                       ? write_trace(&model, conversion->path, error)
                       : fail(error, "the recording holds no process: it is damaged or incomplete");
    progress_end();
    if (usable && conversion->summary)
        summary_write(&model, written ? conversion->shown_path : NULL, conversion->summary);
    model_free(&model);
    return written;
}

char *convert_default_path(const struct recording_file *file)
{
    char *path = xstrndup(file->header->output_path, sizeof file->header->output_path);
    if (*path == '/' && !recording_is_foreign(file))
        return path;
    /* Its owner must not choose which of our files is replaced, even in this folder. */
    free(path);
    return xasprintf("libtrace-recovered-%d.pftrace", file->header->root_pid);
}

void convert_remove_recording(const struct recording_file *file, const char *path)
{
    struct stat opened, named;
    if (fstat(file->fd, &opened) == 0 && lstat(path, &named) == 0 &&
        opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
        unlink(path);
}
