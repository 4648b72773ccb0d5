#include "export/watch/titles.h"

#include <string.h>

#include "preload/format/shared.h"
#include "preload/format/title.h"

static struct recorded_title *room_for_title(struct recording_file *file,
                                             struct recorded_process *process)
{
    const size_t bytes = sizeof(struct recorded_title);
    uint64_t end;
    ref none = 0;
    if (!process->title)
        atomic_compare_exchange_strong(&process->title, &none,
                                       recording_claim(file->header, bytes, ESSENTIAL_BYTES, &end) /
                                           REF_BYTES);
    return recording_record(file, process->title, bytes);
}

void titles_update(struct recording_file *file, struct recorded_process *process,
                   const struct probe *probe)
{
    char now[TITLE_BYTES + 2] = "";
    size_t line_bytes;
    const char *line = recording_name(file, process->command_line, &line_bytes);
    if (!line || process->origin == ORIGIN_SPAWN || !probe_command_line(probe, now, sizeof now))
        return;
    size_t length = title_length(now, line, strnlen(line, line_bytes));
    /* The kernel's command line is another one after an exec, and under a loader or an emulator. */
    if (!length || (uint32_t)probe_arguments_address(probe) != process->arguments_address ||
        process->ending != RECORDED_ALIVE)
        return;
    struct recorded_title *title = room_for_title(file, process);
    if (title)
        title_store(title, now, length);
}
