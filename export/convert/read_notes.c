/* What the tracer could not see, and the limits that it met. */
#include "export/base/units.h"
#include "export/convert/generated.h"
#include "symbolize/base/memory.h"

/* Until then a missing program may only be on its way. */
enum { JOINING_NS = 250000000 };

static const struct {
    enum process_flag flag;
    enum category category;
    const char *text;
} unseen[] = {
    {UNSEEN_MALLOC, CATEGORY_HEAP,
     "has a malloc of its own, or an unknown one ahead of libtrace in LD_PRELOAD, so its heap "
     "was not seen"},
    {UNSEEN_SECOND_ALLOCATOR, CATEGORY_HEAP,
     "uses a jemalloc, tcmalloc or mimalloc that does not provide its malloc, so that allocator's "
     "blocks were not seen, nor any leak of them"},
    {UNSEEN_PYTHON_HEAP, CATEGORY_HEAP,
     "takes Python's objects from its own mimalloc, so they were not seen in the heap; only the "
     "malloc of extensions and libraries was"},
    {UNSEEN_STDIO, CATEGORY_IO,
     "has a libc whose stdio could not be hooked, so reads and writes of streams were not "
     "seen"},
    {UNSEEN_IO_URING, CATEGORY_IO, "uses io_uring, whose I/O was not seen"},
    {UNSEEN_ASYNC_IO, CATEGORY_IO,
     "uses asynchronous I/O (aio), whose reads and writes were not seen"},
    {UNSEEN_OPENMP, CATEGORY_WAIT,
     "runs OpenMP threads, whose waits at barriers, critical sections and locks were not seen"},
    {UNSEEN_DEEP_BINDING, CATEGORY_COUNT,
     "opened a module with RTLD_DEEPBIND, some of whose calls were not seen; blocks that it "
     "freed may count as live"},
    {UNSEEN_NAMESPACE, CATEGORY_COUNT,
     "opened a module with dlmopen, whose calls were not seen; blocks that it freed may count "
     "as live"},
    {UNSEEN_SYSTEM_COMMAND, CATEGORY_COUNT,
     "ran a command with system(), which was not traced: its environment lacks libtrace in "
     "LD_PRELOAD"},
    {UNSEEN_BLOCKS, CATEGORY_HEAP, "left no memory to track some of its heap blocks"},
    {UNSEEN_STOPPED_THREAD, CATEGORY_COUNT,
     "kept a thread stopped inside libtrace, so some of its blocks or mappings were not "
     "tracked"},
    {UNSEEN_SANDBOX, CATEGORY_COUNT,
     "entered a sandbox that forbids reading the clock, and was not seen after that"},
};

static void note_process(struct reader *reader, process_id id)
{
    const struct life *life = &reader->lives.items[id];
    const struct model_process *process = &reader->model->processes.items[id];
    const char *name = model_string(reader->model, process->name);
    bool had_time = process->end == END_EXIT || process->end == END_ABRUPT ||
                    process->end_ns - process->start_ns > JOINING_NS;
    if (life->ran_program && had_time)
        reader_note(reader, NOTE_UNSEEN, id, "%s was not traced: %s", name,
                    reader->model->run.attached ? "an attach does not follow an exec"
                    : life->lost_preload
                        ? "it was started with an environment that lacks libtrace in LD_PRELOAD"
                        : "it is static or set-id, is not linked with glibc, or could not load "
                          "libtrace or join the recording");
    uint32_t flags = life->record ? life->record->flags : 0;
    for (size_t i = 0; i < ARRAY_SIZE(unseen); i++)
        if ((flags & unseen[i].flag) &&
            (unseen[i].category == CATEGORY_COUNT || reader_records(reader, unseen[i].category)))
            reader_note(reader, NOTE_UNSEEN, id, "%s %s", name, unseen[i].text);
    if (flags & ZONES_TOO_DEEP)
        reader_note(reader, NOTE_LIMIT, id,
                    "%s nested zones more than %d deep; the deeper ones are missing", name,
                    MAX_OPEN_ZONES);
    if (flags & LIBUNWIND_MISSING)
        reader_note(reader, NOTE_LIMIT, 0,
                    "libunwind could not be loaded; install it (libunwind8) to use it for stacks");
}

static void note_limits(struct reader *reader)
{
    const struct recording_header *header = reader->header;
    uint32_t trouble = header->trouble;
    if (trouble & TROUBLE_DISK_FULL)
        reader_note(
            reader, NOTE_LIMIT, 0,
            "the recording's disk was full, so it could not grow (see LIBTRACE_RECORDING_DIR)");
    if (trouble & TROUBLE_TABLES_FULL)
        reader_note(reader, NOTE_LIMIT, 0, "the recording reached its size limit of %s",
                    BYTES(header->file_bytes));
    if (trouble & TROUBLE_NO_MEMORY)
        reader_note(reader, NOTE_LIMIT, 0,
                    "a process had no address space left to map more of the recording");
    if (trouble & TROUBLE_SANDBOX)
        reader_note(reader, NOTE_LIMIT, 0, "a process's sandbox kept the recording from growing");
    const struct {
        uint64_t count;
        const char *what;
    } losses[] = {{header->lost_processes, "processes were not recorded"},
                  {header->lost_threads, "threads were not recorded"},
                  {header->lost_calls, "calls are missing from the totals"},
                  {header->lost_names, "paths are shown as [other]"}};
    for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
        if (losses[i].count)
            reader_note(reader, NOTE_LIMIT, 0, "for lack of room, %s %s", COUNT(losses[i].count),
                        losses[i].what);
    if (reader->version > 1 && header->path_lost)
        reader_note(reader, NOTE_LIMIT, 0, "the recording had no room for the critical path");
    if (header->rows)
        reader_note(
            reader, NOTE_LIMIT, 0,
            "in so large a tree, the less busy stacks and files count for their program and not "
            "for each process; peaks by stack and findings leave those out");
    if (header->object_row_count >= MAX_OBJECT_ROWS)
        reader_note(reader, NOTE_LIMIT, 0,
                    "after %s totals by file or lock, the rest went to [other]",
                    COUNT(MAX_OBJECT_ROWS));
}

static void note_symbols(struct reader *reader)
{
    static const char *const reasons[] = {[SYMBOL_MISSING] = "cannot be opened",
                                          [SYMBOL_BROKEN] = "is not a usable ELF file",
                                          [SYMBOL_REPLACED] =
                                              "has been replaced since it was loaded"};
    static const char *const troubles[] = {
        [DEBUG_ZSTD] = "is compressed with zstd, which the installed elfutils cannot read, so its "
                       "frames have no lines; link with --compress-debug-sections=zlib",
        [DEBUG_UNREADABLE] = "cannot be read, so its frames have no lines",
        [DEBUG_PACKAGE] = "is in a .dwp file that the installed elfutils cannot read, so inlined "
                          "functions are not named; keep the .dwo files, or use elfutils 0.191",
        [DEBUG_NO_DWO] =
            "is in .dwo files that cannot be found, so inlined functions are not named"};
    VEC_EACH (module, &reader->code->modules) {
        enum debug_trouble trouble = symbol_module_trouble(module->symbols);
        if (trouble)
            reader_note(reader, NOTE_SYMBOLS, 0, "the debug data of %s %s", lbasename(module->path),
                        troubles[trouble]);
        enum symbol_status status = code_module_status(module);
        if (status != SYMBOL_OK && module->is_used && strchr(module->path, '/'))
            reader_note(reader, NOTE_SYMBOLS, 0, "%s %s, so its frames may have no names",
                        module->path, reasons[status]);
    }
}

/* It marks where the timeline becomes whole. */
static void mark_lost_events(struct reader *reader)
{
    struct model *model = reader->model;
    struct args args = {0};
    args_set(&args, ARG_COUNT, model->run.lost_events);
    args_set(&args, ARG_MESSAGE,
             model_add_string(model, "earlier events were overwritten; see LIBTRACE_BUFFER_SIZE"));
    uint64_t time_ns = reader->oldest_event_ns ? reader->oldest_event_ns : model->run.start_ns;
    const struct model_process *root = &model->processes.items[1];
    time_ns = time_ns < root->start_ns ? root->start_ns
              : time_ns < root->end_ns ? time_ns
                                       : root->end_ns;
    reader_add_instant(reader, reader->lives.items[1].main_thread, CATEGORY_LIBTRACE, "events lost",
                       time_ns, &args);
}

void read_notes(struct reader *reader)
{
    struct model *model = reader->model;
    for (process_id id = 1; id < model->processes.count; id++)
        note_process(reader, id);
    note_limits(reader);
    generated_finish(reader);
    note_symbols(reader);
    if (model->run.lost_events && model->processes.count > 1)
        mark_lost_events(reader);
    model->run.partial =
        reader->damaged || reader->file->damaged || recording_was_cut(reader->file);
    if (model->run.partial)
        reader_note(reader, NOTE_DAMAGE, 0, "the recording is damaged, so this trace is partial");
}
