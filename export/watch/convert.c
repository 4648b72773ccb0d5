#include "export/watch/convert.h"

#include <sys/stat.h>
#include <unistd.h>

#include "export/analysis/fold.h"
#include "export/base/output.h"
#include "export/base/progress.h"
#include "export/convert/read.h"
#include "export/formats/formats.h"
#include "export/recording/rights.h"
#include "export/report/json_report.h"
#include "export/report/summary.h"
#include "export/trace/perfetto.h"
#include "symbolize/base/memory.h"

int convert_write(const struct model *model, const struct findings *findings,
                  enum result_format format, FILE *out)
{
    if (format == RESULT_MEMORY_STATS)
        return formats_write_memory(model, out);
    if (format == RESULT_REPORT_JSON) {
        report_write_json(model, out);
        return 0;
    }
    struct findings own = {0};
    if (!findings) {
        findings_build(model, NULL, &own);
        findings = &own;
    }
    int status = 0;
    if (format == RESULT_PERFETTO)
        status = perfetto_write_with(model, findings, out);
    else if (format == RESULT_CHROME)
        status = formats_write_chrome_with(model, findings, out);
    else
        summary_write(model, findings, NULL, out);
    findings_free(&own);
    return status;
}

bool convert_save(const struct model *model, const struct findings *findings,
                  enum result_format format, const char *path, struct error *error)
{
    struct output output;
    return output_open(&output, path, error) &&
           output_close(&output, convert_write(model, findings, format, output.stream), error);
}

static bool write_trace(const struct recording_file *file, const struct model *model,
                        const struct findings *findings, const struct conversion *conversion,
                        struct error *error)
{
    const char *ending = strrchr(conversion->path, '.');
    bool chrome = ending && strcasecmp(ending, ".json") == 0;
    progress_show("writing the trace");
    if (conversion->program_chose_path)
        rights_lower(file);
    bool written = convert_save(model, findings, chrome ? RESULT_CHROME : RESULT_PERFETTO,
                                conversion->path, error);
    rights_restore();
    return written;
}

bool convert(struct recording_file *file, struct code *code, const struct conversion *conversion,
             struct error *error)
{
    struct model model;
    model_init(&model);
    progress_show("reading the recording and its symbols");
    recording_read(file, code, conversion->scans, conversion->tree_ended, &model);
    model_fold_processes(&model);
    struct findings findings;
    findings_build(&model, NULL, &findings);
    bool usable = model.processes.count > 1;
    bool written = usable
                       ? write_trace(file, &model, &findings, conversion, error)
                       : fail(error, "the recording holds no process: it is damaged or incomplete");
    progress_end();
    const char *shown_path = conversion->shown_path ? conversion->shown_path : conversion->path;
    if (usable && conversion->summary)
        summary_write(&model, &findings, written ? shown_path : NULL, conversion->summary);
    findings_free(&findings);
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
