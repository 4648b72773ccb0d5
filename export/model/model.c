/* The model's life, and its tables that hold each item once. */
#include "export/model/model.h"

#include <stdarg.h>

#include "export/base/utf8.h"
#include "symbolize/base/memory.h"

void model_init(struct model *model)
{
    *model = (struct model){0};
    VEC_PUSH(&model->strings, NULL);
    VEC_PUSH(&model->modules, (struct model_module){0});
    VEC_PUSH(&model->frames, (struct model_frame){0});
    VEC_PUSH(&model->stacks, (struct model_stack){0});
    VEC_PUSH(&model->processes, (struct model_process){0});
    VEC_PUSH(&model->threads, (struct model_thread){0});
}

void model_free(struct model *model)
{
    VEC_EACH (string, &model->strings)
        free(*string);
    VEC_EACH (counter, &model->counters)
        VEC_FREE(&counter->points);
    for (size_t part = 0; part < model_parts(model); part++)
        totals_free(model_part(model, part));
    for (size_t i = 0; i < MODEL_TABLES; i++)
        VEC_FREE(table_rows(&model_tables[i], model));
    VEC_FREE(&model->strings);
    VEC_FREE(&model->stacks);
    VEC_FREE(&model->stack_frames);
    VEC_FREE(&model->events);
    VEC_FREE(&model->arg_values);
    VEC_EACH (batch, &model->batches)
        free(batch->bytes);
    VEC_FREE(&model->batches);
    map_free(&model->groups);
    map_free(&model->noted);
    index_free(&model->string_index);
    index_free(&model->module_index);
    index_free(&model->frame_index);
    index_free(&model->stack_index);
}

void model_take_stacks(struct model *model, struct model *old)
{
    *old = (struct model){
        .frames = model->frames, .stacks = model->stacks, .stack_frames = model->stack_frames};
    index_free(&model->frame_index);
    index_free(&model->stack_index);
    memset(&model->frames, 0, sizeof model->frames);
    memset(&model->stacks, 0, sizeof model->stacks);
    memset(&model->stack_frames, 0, sizeof model->stack_frames);
    VEC_PUSH(&model->frames, (struct model_frame){0});
    VEC_PUSH(&model->stacks, (struct model_stack){0});
}

/* What a look-up in one of the indexes is for. */
struct key {
    const struct model *model;
    const void *item;
    const struct model_table *table; /* of a module or a frame */
    size_t length;                   /* of a string or a stack */
    frame_id caller;                 /* of a stack */
};

static bool string_matches(const void *context, uint32_t id)
{
    const struct key *key = context;
    const char *stored = key->model->strings.items[id];
    return !strncmp(stored, key->item, key->length) && !stored[key->length];
}

static string_id add_valid_text(struct model *model, const char *text, size_t length)
{
    if (length > MODEL_TEXT_BYTES)
        length = utf8_valid_bytes(text, MODEL_TEXT_BYTES);
    struct key key = {.model = model, .item = text, .length = length};
    uint64_t hash = hash_bytes(text, length);
    string_id id = index_find(&model->string_index, hash, string_matches, &key);
    if (id)
        return id;
    id = model->strings.count;
    VEC_PUSH(&model->strings, xmemdup(text, length, length + 1));
    index_add(&model->string_index, hash, id);
    return id;
}

string_id model_add_text(struct model *model, const char *text, size_t length)
{
    if (!text || !length)
        return 0;
    if (utf8_valid_bytes(text, length) == length)
        return add_valid_text(model, text, length);

    const size_t replacement_bytes = sizeof UTF8_REPLACEMENT - 1;
    char *clean = xmalloc(length * replacement_bytes), *end = clean;
    for (size_t at = 0; at < length; at++) {
        size_t valid = utf8_valid_bytes(text + at, length - at);
        end = mempcpy(end, text + at, valid);
        at += valid;
        if (at < length)
            end = mempcpy(end, UTF8_REPLACEMENT, replacement_bytes);
    }
    string_id id = add_valid_text(model, clean, end - clean);
    free(clean);
    return id;
}

string_id model_add_string(struct model *model, const char *text)
{
    return text ? model_add_text(model, text, strlen(text)) : 0;
}

string_id model_add_format(struct model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    string_id id = model_add_string(model, text);
    free(text);
    return id;
}

static bool row_matches(const void *context, uint32_t id)
{
    const struct key *key = context;
    return row_keys_equal(key->table->fields, key->item, table_row(key->table, key->model, id));
}

static uint32_t add_row(struct model *model, const struct model_table *table, struct index *index,
                        const void *row)
{
    struct key key = {.model = model, .table = table, .item = row};
    uint64_t hash = row_key_hash(table->fields, row);
    uint32_t id = index_find(index, hash, row_matches, &key);
    if (!id) {
        id = table_rows(table, model)->count;
        table_push(table, model, row);
        index_add(index, hash, id);
    }
    return id;
}

module_id model_add_module(struct model *model, struct model_module module)
{
    return add_row(model, &model_tables[MODEL_MODULES], &model->module_index, &module);
}

frame_id model_add_frame(struct model *model, struct model_frame frame)
{
    return add_row(model, &model_tables[MODEL_FRAMES], &model->frame_index, &frame);
}

static bool has_frames(const struct key *key, const struct model_stack *stack)
{
    return stack->depth == key->length && !memcmp(&key->model->stack_frames.items[stack->first],
                                                  key->item, key->length * sizeof(frame_id));
}

static bool first_stack_matches(const void *context, uint32_t id)
{
    const struct key *key = context;
    const struct model_stack *stack = &key->model->stacks.items[id];
    return stack->same_frames == id && has_frames(key, stack);
}

static bool stack_matches(const void *context, uint32_t id)
{
    const struct key *key = context;
    const struct model_stack *stack = &key->model->stacks.items[id];
    return stack->caller == key->caller && has_frames(key, stack);
}

/* The first stack with some frames is indexed by them alone, and later ones by their caller too: a
 * stack pattern can leave thousands of callers with the same frames. */
stack_id model_add_stack(struct model *model, const frame_id *frames, size_t depth, frame_id caller)
{
    if (!depth)
        return 0;
    struct key key = {.model = model, .item = frames, .length = depth, .caller = caller};
    uint64_t hash = hash_bytes(frames, depth * sizeof *frames);
    stack_id first = index_find(&model->stack_index, hash, first_stack_matches, &key);
    stack_id id = model->stacks.count;
    struct model_stack stack = {model->stack_frames.count, depth, caller, id};
    if (first) {
        stack = model->stacks.items[first];
        if (stack.caller == caller)
            return first;
        hash = hash_mix(hash, caller);
        stack_id known = index_find(&model->stack_index, hash, stack_matches, &key);
        if (known)
            return known;
        stack.caller = caller;
    } else {
        VEC_RESERVE(&model->stack_frames, stack.first + depth);
        memcpy(&model->stack_frames.items[stack.first], frames, depth * sizeof *frames);
        model->stack_frames.count += depth;
    }
    VEC_PUSH(&model->stacks, stack);
    index_add(&model->stack_index, hash, id);
    return id;
}

bool model_stack_is_incomplete(const struct model *model, stack_id id)
{
    const struct model_stack *stack = &model->stacks.items[id];
    if (!stack->depth)
        return false;
    const struct model_frame *root =
        &model->frames.items[model->stack_frames.items[stack->first + stack->depth - 1]];
    return root->flags & FRAME_MARKER &&
           strcmp(model_string(model, root->function), INCOMPLETE_MARKER) == 0;
}

void model_add_note(struct model *model, enum note_kind kind, process_id process, string_id message)
{
    if ((*map_slot(&model->noted, message))++ == 0)
        VEC_PUSH(&model->notes, (struct model_note){kind, process, message});
}

const char *const process_end_names[] = {[END_RUNNING] = "running",
                                         [END_EXIT] = "exit",
                                         [END_SIGNAL] = "signal",
                                         [END_EXEC] = "exec",
                                         [END_ABRUPT] = "abrupt"};

char *model_process_label(const struct model *model, process_id id, int32_t shown_pid)
{
    const struct model_process *process = &model->processes.items[id];
    char rank[32] = "", pid[64] = "";
    if (process->rank >= 0)
        snprintf(rank, sizeof rank, " (rank %d)", process->rank);
    if (process->is_group && process->members.count)
        snprintf(pid, sizeof pid, " (%s folded)", COUNT(process->members.count));
    else if (process->is_group)
        strcpy(pid, " (shared totals)");
    else if (process->pid != shown_pid)
        snprintf(pid, sizeof pid, " (pid %d)", process->pid);
    return xasprintf("%s%s%s", model_process_name(model, process), rank, pid);
}

void model_describe_frame(const struct model *model, frame_id frame, char *text, size_t capacity)
{
    if (!capacity)
        return;
    const struct model_frame *item = &model->frames.items[frame];
    const char *function = model_string(model, item->function);
    const char *file = lbasename(model_string(model, item->file));
    int length;
    if (!*file)
        length = snprintf(text, capacity, "%s", function);
    else if (!item->line)
        length = snprintf(text, capacity, "%s (%s)", function, file);
    else
        length = snprintf(text, capacity, "%s (%s:%u)", function, file, item->line);
    if ((size_t)length >= capacity)
        text[utf8_valid_bytes(text, capacity - 1)] = '\0';
}
