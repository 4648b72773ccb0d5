#include "export/convert/generated.h"

#include "symbolize/base/memory.h"

/* A JVM's stubs and native methods keep a frame pointer anyway, and lead to one compiled method. */
enum { METHODS_IN_A_ROW_BY_CHANCE = 2 };

#define V8_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"
#define JVM_NO_NAMES                                                           \
    "ran Java methods that have no names; add -XX:+UnlockDiagnosticVMOptions " \
    "-XX:+DumpPerfMapAtExit"
#define JVM_NO_NAMES_YET                                                                         \
    "has not exited normally, so its Java methods have no names; run jcmd PID Compiler.perfmap " \
    "before the trace is taken"
#define JVM_WALK_FLAG "-XX:+PreserveFramePointer"

/* A process whose stacks have generated code or an engine in them. */
struct runner {
    process_id process;
    struct found_map found;
    enum engine engine;
    struct map frames; /* by the map's entry */
    bool names_interpreted, has_interpreter, has_reused_address;
    uint32_t most_methods_in_a_row;
};

struct generated {
    VEC(struct runner) runners;
    struct map runner_by_process;
    struct map engine_by_module; /* plus one */
    struct map code_by_frame;    /* of enum perf_map_code */
};

static struct generated *state_of(struct reader *reader)
{
    if (!reader->generated)
        reader->generated = xcalloc(1, sizeof *reader->generated);
    return reader->generated;
}

static struct runner *runner_of(struct reader *reader, process_id id)
{
    struct generated *state = state_of(reader);
    size_t known = state->runners.count;
    struct runner *runner =
        VEC_AT_KEY(&state->runners, &state->runner_by_process, id, (struct runner){.process = id});
    const struct recorded_process *record = reader->lives.items[id].record;
    if (state->runners.count > known && record) {
        runner->found = perf_maps_get(&reader->code->perf_maps, reader->file, record);
        runner->engine = runner->found.map ? perf_map_engine(runner->found.map) : ENGINE_NONE;
    }
    return runner;
}

static frame_id describe(struct reader *reader, struct runner *runner, uint32_t number)
{
    struct model *model = reader->model;
    struct perf_map_entry entry;
    perf_map_describe(runner->found.map, number, &entry);
    runner->names_interpreted |= entry.is_interpreted;
    runner->has_interpreter |= entry.code == CODE_INTERPRETER;
    bool is_own = entry.code == CODE_PROGRAM || entry.code == CODE_OTHER;
    frame_id frame = model_add_frame(
        model, (struct model_frame){.function = model_add_string(model, entry.function),
                                    .file = model_add_string(model, entry.file),
                                    .line = entry.line,
                                    .flags = is_own ? 0 : ENGINE_FLAGS});
    *map_slot(&reader->generated->code_by_frame, frame) = entry.code;
    return frame;
}

/* Returns 0 if the process's own map does not have the address. */
static frame_id look_up(struct reader *reader, struct runner *runner, ref stack, uint64_t address)
{
    bool is_reused = false;
    uint32_t number = runner->found.map
                          ? perf_map_find(runner->found.map, address - 1,
                                          found_map_bytes_at(&runner->found, stack), &is_reused)
                          : 0;
    if (!number)
        return 0;
    runner->has_reused_address |= is_reused;
    uint32_t *frame = map_slot(&runner->frames, number);
    return *frame ? *frame : (*frame = describe(reader, runner, number));
}

frame_id generated_frame(struct reader *reader, process_id process, ref stack, uint64_t address)
{
    struct model *model = reader->model;
    bool is_stub = false;
    for (process_id id = process; id; id = model->processes.items[id].parent) {
        struct runner *runner = runner_of(reader, id);
        frame_id frame = look_up(reader, runner, stack, address);
        if (frame)
            return frame;
        /* An engine's map lists every function, but not every stub. */
        is_stub |= runner->found.map && perf_map_engine(runner->found.map);
        /* A forked child also runs what its parent had generated. */
        const struct recorded_process *record = reader->lives.items[id].record;
        if (!record || record->origin != ORIGIN_FORK)
            break;
    }
    return model_add_frame(
        model, (struct model_frame){.function = model_add_string(model, "[generated code]"),
                                    .flags = FRAME_UNNAMED | (is_stub ? ENGINE_FLAGS : 0)});
}

static enum engine engine_at(struct reader *reader, uint64_t place)
{
    if (place_kind(place) != PLACE_NATIVE)
        return ENGINE_NONE;
    const struct code_module *module = code_module_of(reader->code, reader->file, place);
    uint32_t *known = map_slot(&state_of(reader)->engine_by_module, place_module(place));
    if (!*known)
        *known = 1 + (module ? engine_of_module(module->symbols) : ENGINE_NONE);
    return *known - 1;
}

void generated_review_stack(struct reader *reader, process_id process, const uint64_t *places,
                            frame_list *frames)
{
    struct model *model = reader->model;
    struct runner *runner = runner_of(reader, process);
    bool has_program = false;
    uint32_t in_a_row = 0;
    for (size_t i = 0; i < frames->count; i++) {
        uint32_t code = map_get(&reader->generated->code_by_frame, frames->items[i]);
        has_program |= code == CODE_PROGRAM;
        in_a_row = code >= CODE_LIBRARY ? in_a_row + 1 : 0;
        if (in_a_row > runner->most_methods_in_a_row)
            runner->most_methods_in_a_row = in_a_row;
        if (!runner->engine)
            runner->engine = engine_at(reader, places[i]);
    }
    for (size_t i = 0; has_program && i < frames->count; i++) {
        if (!engine_at(reader, places[i]))
            continue;
        struct model_frame frame = model->frames.items[frames->items[i]];
        frame.flags |= ENGINE_FLAGS;
        frames->items[i] = model_add_frame(model, frame);
    }
}

/* No flag gives Go's code unwind tables. */
static bool is_go(struct reader *reader, const char *path)
{
    static const char *const symbols[] = {"crosscall2", "runtime.goexit", NULL};
    VEC_EACH (module, &reader->code->modules)
        if (strcmp(module->path, path) == 0)
            return symbol_module_defines(module->symbols, symbols);
    return false;
}

/* Only if it ends in the module that gets the blame. */
static void note_early_end(struct reader *reader, struct map *said, stack_id id)
{
    struct model *model = reader->model;
    const struct model_stack *stack = &model->stacks.items[id];
    if (stack->depth < 2)
        return;
    const frame_id *root = &model->stack_frames.items[stack->first + stack->depth - 1];
    const struct model_frame *marker = &model->frames.items[*root],
                             *last = &model->frames.items[root[-1]];
    if (!(marker->flags & FRAME_MARKER) || last->flags & FRAME_RUNTIME || !last->module ||
        last->module != model->frames.items[stack->caller].module ||
        strcmp(model_string(model, marker->function), INCOMPLETE_MARKER) != 0 ||
        (*map_slot(said, last->module))++)
        return;
    const char *path = model_string(model, model->modules.items[last->module].path);
    if (!is_go(reader, path))
        reader_note(reader, NOTE_SYMBOLS, 0,
                    "some stacks end early in %s, so a function named there may only "
                    "be a wrapper; build it with -fasynchronous-unwind-tables",
                    lbasename(path));
}

/* A CPU sample goes to its innermost function in any case. */
static void note_early_ends(struct reader *reader)
{
    struct map said = {0};
    VEC_EACH (site, &reader->model->totals.heap_sites)
        note_early_end(reader, &said, site->stack);
    VEC_EACH (total, &reader->model->totals.call_totals)
        note_early_end(reader, &said, total->stack);
    map_free(&said);
}

static void say(struct reader *reader, const struct runner *runner, enum note_kind kind,
                const char *text)
{
    struct model *model = reader->model;
    const char *name = model_string(model, model->processes.items[runner->process].name);
    reader_note(reader, kind, runner->process, "%s %s", name, text);
}

static void note_v8(struct reader *reader, const struct runner *runner)
{
    if (!runner->found.map && !runner->found.problem)
        say(reader, runner, NOTE_SYMBOLS,
            "ran JavaScript that has no names; add " V8_FLAGS " to its flags or to NODE_OPTIONS");
    else if (runner->found.map && !runner->names_interpreted)
        say(reader, runner, NOTE_SYMBOLS,
            "ran interpreted functions that have no frames, so their callers get the blame; add "
            "--interpreted-frames-native-stack");
}

static void note_jvm(struct reader *reader, const struct runner *runner)
{
    const struct model_process *process = &reader->model->processes.items[runner->process];
    if (reader_records(reader, CATEGORY_LOCK))
        say(reader, runner, NOTE_UNSEEN,
            "runs a JVM, whose own monitors and locks were not seen: waits for them count as idle");
    const char *command_line = model_string(reader->model, process->command_line);
    bool lacks_flag = !strstr(command_line, JVM_WALK_FLAG);
    bool lacks_map = !runner->found.map && !runner->found.problem;
    if (lacks_map && process->end == END_EXIT)
        say(reader, runner, NOTE_SYMBOLS,
            lacks_flag ? JVM_NO_NAMES " " JVM_WALK_FLAG : JVM_NO_NAMES);
    else if (lacks_map)
        say(reader, runner, NOTE_SYMBOLS,
            lacks_flag ? JVM_NO_NAMES_YET ", and start it with " JVM_WALK_FLAG : JVM_NO_NAMES_YET);
    if (runner->most_methods_in_a_row == METHODS_IN_A_ROW_BY_CHANCE && lacks_flag)
        say(reader, runner, NOTE_SYMBOLS,
            "has stacks that lack the callers of compiled methods; add " JVM_WALK_FLAG);
    /* Even with this flag the JVM interprets some of its own start-up. */
    if (runner->has_interpreter && !strstr(command_line, "-Xcomp"))
        say(reader, runner, NOTE_SYMBOLS,
            "ran some methods before compiling them, so those have no names; for a short run, add "
            "-Xcomp -XX:TieredStopAtLevel=1 -XX:-Inline");
}

static void note_runner(struct reader *reader, const struct runner *runner)
{
    if (runner->found.problem) {
        char *text = concat("has a perf map in /tmp that ", runner->found.problem, NULL);
        say(reader, runner, NOTE_SYMBOLS, text);
        free(text);
    }
    if (runner->engine == ENGINE_V8)
        note_v8(reader, runner);
    else if (runner->engine == ENGINE_JVM)
        note_jvm(reader, runner);
    if (runner->has_reused_address && !runner->found.sizes.count)
        say(reader, runner, NOTE_SYMBOLS,
            "used some addresses for several functions in turn; with no watcher to see when, "
            "frames there show the latest");
}

void generated_finish(struct reader *reader)
{
    struct generated *state = state_of(reader);
    VEC_EACH (runner, &state->runners) {
        const struct recorded_process *record = reader->lives.items[runner->process].record;
        /* A forked child needs what its parent needs. */
        if (record && (record->origin != ORIGIN_FORK || runner->found.map))
            note_runner(reader, runner);
        map_free(&runner->frames);
    }
    note_early_ends(reader);
    VEC_FREE(&state->runners);
    map_free(&state->runner_by_process);
    map_free(&state->engine_by_module);
    map_free(&state->code_by_frame);
    free(state);
    reader->generated = NULL;
}
