#include "export/watch/background_conversion.h"

void background_conversion_begin(struct background_conversion *background,
                                 struct conversion conversion)
{
    background->converter = (struct converter){
        .file = background->file, .code = &background->symbolizer->code, .conversion = conversion};
    background->is_busy = true;
    if (conversion.snapshot && conversion.product != PRODUCT_SCANS)
        symbolizer_catch_up(background->symbolizer);
}

void background_conversion_advance(struct background_conversion *background, bool may_start)
{
    struct converter *converter = &background->converter;
    struct symbolizer *symbolizer = background->symbolizer;
    while (background->is_busy && !side_job_runs(&converter->job)) {
        if (converter->job.state != SIDE_JOB_NONE && converter_finish(converter)) {
            background->is_busy = false;
            symbolizer_end_rest(symbolizer);
            return;
        }
        /* Debug data goes before the timeline does, also that which was loaded early. */
        if (!may_start || (converter->thrift && !symbolizer_release_memory(symbolizer)) ||
            !symbolizer_pause(symbolizer))
            return;
        converter_start(converter, &background->file->header->mailbox.bell);
        symbolizer_resume(symbolizer);
    }
}
