#include "preload/process/command_line.h"

#include <string.h>

#include "preload/format/text.h"
#include "preload/format/title.h"
#include "preload/process/environment.h"
#include "preload/process/tracer.h"
#include "preload/recording/names.h"

enum { PART_BYTES = 1024 };

static struct {
    const char *first_argument; /* where the kernel put it; the program may change argv[0] */
    size_t length;              /* of the first part */
    char parts[2 * PART_BYTES];
} line BULKY;

static void join_arguments(struct text *text, size_t skipped_bytes)
{
    for (char *const *argument = environment_arguments(); *argument && !text->cut; argument++) {
        size_t length = strlen(*argument), skip = skipped_bytes < length ? skipped_bytes : length;
        skipped_bytes -= skip + (skipped_bytes > length);
        TEXT_ADD(text, text->length ? " " : "", *argument + skip);
    }
}

/* The end of a long line is often what tells it apart, as with a compiler's source file. */
static size_t add_end(void)
{
    size_t bytes = 0;
    for (char *const *argument = environment_arguments(); *argument; argument++)
        bytes += strlen(*argument) + 1;
    struct text end = text_in(line.parts + line.length + 1, PART_BYTES);
    join_arguments(&end, bytes - PART_BYTES);
    return 1 + end.length;
}

void command_line_record(struct recorded_process *process)
{
    struct text start = text_in(line.parts, PART_BYTES);
    join_arguments(&start, 0);
    line.length = start.length;
    line.first_argument = *environment_arguments();
    process->arguments_address = (uint32_t)(uintptr_t)line.first_argument;
    process->command_line =
        name_intern_essential(line.parts, line.length + (start.cut ? add_end() : 0));
}

void command_line_look_for_title(void)
{
    size_t length =
        line.first_argument ? title_length(line.first_argument, line.parts, line.length) : 0;
    struct recorded_title *title =
        length && tracer.process ? recording_get(&tracer.process->title, sizeof *title) : NULL;
    if (title)
        title_store(title, line.first_argument, length);
}
