#include "export/watch/products.h"

#include <errno.h>
#include <sys/stat.h>

#include "export/base/output.h"
#include "export/formats/formats.h"
#include "export/formats/scrape.h"
#include "export/jobs/side_job.h"
#include "export/recording/rights.h"
#include "export/report/json_report.h"
#include "export/report/summary.h"
#include "export/trace/perfetto.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

int product_write(const struct model *model, const struct findings *findings,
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

static bool save(const struct model *model, const struct findings *findings,
                 enum result_format format, const char *path, struct error *error)
{
    struct output output;
    if (!output_open(&output, path, error))
        return false;
    side_job_note_output(output.temporary_path);
    return output_close(&output, product_write(model, findings, format, output.stream), error);
}

enum result_format product_format_for(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".json") == 0 ? RESULT_CHROME : RESULT_PERFETTO;
}

static bool make_trace(const struct conversion *conversion, const struct model *model,
                       const struct page *page, struct error *error)
{
    if (model->processes.count < 2) {
        errno = EINVAL;
        return fail(error, "the recording holds no process: it is damaged or incomplete");
    }
    struct findings findings;
    findings_build(model, NULL, &findings);
    bool written =
        save(model, &findings, product_format_for(conversion->path), conversion->path, error);
    int cause = errno;
    const char *shown_path = conversion->shown_path ? conversion->shown_path : conversion->path;
    if (conversion->summary)
        summary_write_on(*page, model, &findings, written ? shown_path : NULL);
    findings_free(&findings);
    errno = cause;
    return written;
}

/* This cannot be undone, so the timelines come first among the formats. */
static void narrow_for(const struct recording_file *file, struct model *model,
                       enum result_format format)
{
    size_t length;
    const char *tag =
        recording_name(file, file->header->tags[recording_scope(file->header).tag], &length);
    if (tag && format >= RESULT_REPORT_JSON) {
        string_id text = model_add_text(model, tag, length);
        model_narrow_to_capture(model, model_string(model, text));
    }
}

static bool make_folder(const char *folder, const struct recording_file *file, struct model *model,
                        struct error *error)
{
    static const char *const names[RESULT_FORMATS] = {"trace.pftrace", "trace.json", "report.json",
                                                      "summary.txt", "memory.json"};
    bool saved = mkdir(folder, 0777) == 0 || errno == EEXIST ||
                 fail(error, "cannot make %s: %s", folder, strerror(errno));
    for (int format = 0; format < RESULT_FORMATS && saved; format++) {
        if (format == RESULT_REPORT_JSON)
            narrow_for(file, model, format);
        char *path = xasprintf("%s/%s", folder, names[format]);
        saved = save(model, NULL, format, path, error);
        free(path);
    }
    return saved;
}

static bool make(const struct conversion *conversion, const struct recording_file *file,
                 struct model *model, const struct page *page, struct error *error)
{
    if (conversion->product == PRODUCT_TRACE)
        return make_trace(conversion, model, page, error);
    if (conversion->product == PRODUCT_FOLDER)
        return make_folder(conversion->path, file, model, error);
    narrow_for(file, model, conversion->format);
    if (conversion->product == PRODUCT_FILE)
        return save(model, NULL, conversion->format, conversion->path, error);
    errno = conversion->product == PRODUCT_PROFILE
                ? -scrape_write(model, conversion->scrape, page->out)
                : -product_write(model, NULL, conversion->format, page->out);
    return !errno || fail(error, "cannot render the result: %s", strerror(errno));
}

bool product_make(const struct conversion *conversion, const struct recording_file *file,
                  struct model *model, const struct page *page, struct error *error)
{
    if (conversion->program_chose_path)
        rights_lower(file);
    bool made = make(conversion, file, model, page, error);
    int cause = errno;
    rights_restore();
    errno = cause;
    return made;
}
