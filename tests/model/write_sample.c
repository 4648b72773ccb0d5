/* Writes the annotated sample model to standard output, as a trace whose every value is known. */
#include "export/trace/perfetto.h"
#include "tests/model/sample_model.h"

int main(void)
{
    struct model model;
    model_init(&model);
    sample_model_build(&model);
    sample_model_annotate(&model);
    int status = perfetto_write(&model, stdout);
    model_free(&model);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
