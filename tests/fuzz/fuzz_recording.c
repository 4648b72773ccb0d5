/* Converts a damaged recording. An input is a list of edits to a real one, which the build makes.
 *
 * Most of a recording is zero, so edits are aimed at or near the words that are not. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "export/convert/read.h"
#include "export/report/json_report.h"
#include "export/report/summary.h"
#include "export/trace/perfetto.h"
#include "symbolize/base/memory.h"

enum { MAX_KNOWN_PLACES = 100000, NEIGHBOURS = 8 };
enum {
    EDIT_SET,
    EDIT_ADD,
    EDIT_FLIP,
    EDIT_CLEAR,
    EDIT_FILL,
    EDIT_COPY,
    EDIT_LINK,
    EDIT_CUT,
    EDITS
};

struct edit {
    uint16_t target;
    uint8_t kind, neighbour;
    uint32_t value;
};

static struct {
    const uint32_t *words;
    size_t count;
    VEC(uint32_t) targets;
} sample;

static struct code code; /* kept, since opening the modules takes longer than all the rest */

static size_t word_at(size_t target)
{
    return sample.targets.items[target % sample.targets.count];
}

/* Returns the file's new length in words. */
static size_t apply(struct edit edit, uint32_t *words, size_t count)
{
    size_t at = (word_at(edit.target) + edit.neighbour % NEIGHBOURS) % sample.count;
    const uint32_t values[EDITS] = {
        [EDIT_SET] = edit.value,
        [EDIT_ADD] = words[at] + (int8_t)edit.value,
        [EDIT_FLIP] = words[at] ^ 1u << edit.value % 32,
        [EDIT_CLEAR] = 0,
        [EDIT_FILL] = UINT32_MAX,
        [EDIT_COPY] = words[word_at(edit.value)],
        [EDIT_LINK] = at * sizeof *words / REF_BYTES - edit.value % NEIGHBOURS,
    };
    words[at] = values[edit.kind % EDITS];
    return edit.kind == EDIT_CUT && at < count ? at : count;
}

/* Whatever was read must make a trace that is accepted whole. */
static void use_model(const struct model *model)
{
    FILE *text = fopen("/dev/null", "w"), *trace = fdopen(memfd_create("trace", 0), "w");
    struct findings findings;
    findings_build(model, NULL, &findings);
    summary_write(model, &findings, "trace", text);
    findings_free(&findings);
    report_write_json(model, text);
    fclose(text);

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(trace));
    struct model copy;
    struct error error;
    model_init(&copy);
    if (perfetto_write(model, trace) != 0 || fflush(trace) != 0 ||
        !perfetto_read(path, PERFETTO_EVERYTHING, &copy, &error) ||
        copy.notes.count != model->notes.count)
        abort();
    model_free(&copy);
    fclose(trace);
}

/* Returns how many events it found. */
static size_t convert_edited(const uint8_t *data, size_t size)
{
    size_t count = sample.count, bytes = count * sizeof *sample.words;
    uint32_t *words = xmemdup(sample.words, bytes, bytes);
    for (struct edit edit; size >= sizeof edit; data += sizeof edit, size -= sizeof edit) {
        memcpy(&edit, data, sizeof edit);
        count = apply(edit, words, count);
    }
    int fd = memfd_create("recording", 0);
    if (write(fd, words, count * sizeof *words) < 0)
        abort();
    free(words);

    struct recording_file file;
    struct error error;
    if (!recording_open(&file, fd, "input", &error))
        return 0;
    struct model model;
    model_init(&model);
    struct reading reading = {.tree_ended = size % 2, .room_bytes = UINT32_MAX};
    recording_read(&file, &code, &reading, &model);
    if (model.processes.count > 1)
        use_model(&model);
    size_t events = model.events.count;
    model_free(&model);
    recording_close(&file);
    return events;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc;
    static struct recording_file file;
    struct error error;
    char *path = xasprintf("%s.sample", **argv);
    if (!recording_open_path(&file, path, O_RDONLY, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    free(path);
    sample.words = (const uint32_t *)file.body;
    sample.count = file.header->used_bytes / sizeof *sample.words;
    for (uint32_t i = 0; i < sample.count; i++)
        if (sample.words[i])
            VEC_PUSH(&sample.targets, i);
    if (!convert_edited(NULL, 0))
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (code.spans.count > MAX_KNOWN_PLACES) {
        code_free(&code);
        code = (struct code){0};
    }
    convert_edited(data, size);
    return 0;
}
