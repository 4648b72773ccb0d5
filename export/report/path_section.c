#include "export/report/path_section.h"

#include "export/base/numbers.h"
#include "export/model/model_json.h"
#include "export/model/range.h"
#include "export/overview/labels.h"
#include "symbolize/base/memory.h"

enum { LINE_PARTS = 3, MIN_LINE_PERCENT = 5, MIN_ROW_PERCENT = 1 };

struct critical_path critical_path_of(const struct program *program, int32_t pid)
{
    const struct model *model = program->model;
    struct critical_path critical = {model, path_to_end(model, pid),
                                     .process_ns =
                                         xcalloc(model->processes.count, sizeof(uint64_t))};
    critical.parts = path_parts_of(program, critical.path, NULL);
    VEC_EACH (segment, &critical.path)
        critical.process_ns[segment->process] += time_between(segment->start_ns, segment->end_ns);
    return critical;
}

void critical_path_free(struct critical_path *path)
{
    VEC_FREE(&path->parts.list);
    free(path->process_ns);
}

static double percent_of(const struct critical_path *path, uint64_t ns)
{
    return path->parts.ns ? 100 * (double)ns / (double)path->parts.ns : 0;
}

static char *describe(const struct model *model, const struct path_part *part)
{
    char *what = path_part_describe(model, part);
    return reconcat(what, model_string(model, part->program), ", ", what, NULL);
}

char *critical_path_line(const struct critical_path *path)
{
    const struct model *model = path->model;
    if (!path_matters(model, path->path) ||
        model->processes.items[path->path.items->owner].end != END_EXIT)
        return NULL;
    char *line = concat("path: ", DURATION(path->parts.ns), NULL);
    for (size_t i = 0; i < path->parts.list.count && i < LINE_PARTS; i++) {
        double percent = percent_of(path, path->parts.list.items[i].ns);
        if (i && percent < MIN_LINE_PERCENT)
            break;
        char *what = describe(model, &path->parts.list.items[i]);
        line = reconcat(line, line, i ? "; " : ": ", SHARE(percent), " ", what, NULL);
        free(what);
    }
    return line;
}

struct member {
    process_id id;
    uint64_t ns;
};

static int longest_first(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->id, b->id);
}

/* The parts do not tell which of a compiler's many runs was on the path. */
static void print_processes(const struct critical_path *path, const struct page *page, size_t top)
{
    const struct model *model = path->model;
    VEC(struct member) members = {0};
    struct map runs = {0};
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        *map_slot(&runs, model_program_name(process)) += process->end != END_EXEC;
        if (percent_of(path, path->process_ns[id]) >= MIN_LINE_PERCENT && !process->is_group)
            VEC_PUSH(&members, (struct member){id, path->process_ns[id]});
    }
    VEC_SORT(&members, longest_first);
    struct labels labels = {.model = model};
    struct table table = {0};
    table_add(&table, "share\ttime\tpid\tprocess");
    bool is_ambiguous = false;
    VEC_EACH (member, &members)
        is_ambiguous |= map_get(&runs, model_program_name(&model->processes.items[member->id])) > 1;
    for (size_t i = 0; is_ambiguous && i < members.count && i < top; i++) {
        struct member member = members.items[i];
        char *name = labels_name(&labels, member.id);
        table_add(&table, "%s\t%s\t%d\t%s", SHARE(percent_of(path, member.ns)), DURATION(member.ns),
                  model->processes.items[member.id].pid, name);
        free(name);
    }
    table_print(&table, page, "The processes that it waited for");
    labels_free(&labels);
    map_free(&runs);
    VEC_FREE(&members);
}

void critical_path_print(const struct critical_path *path, const struct page *page, size_t top,
                         bool shows_stacks)
{
    struct table table = {.model = path->model};
    uint64_t rest_ns = path->parts.ns;
    table_add(&table, "share\ttime\tno core\twhat");
    for (size_t i = 0; i < path->parts.list.count && i < top; i++) {
        const struct path_part *part = &path->parts.list.items[i];
        if (percent_of(path, part->ns) < MIN_ROW_PERCENT)
            break;
        char *what = describe(path->model, part);
        table_add(&table, "%.0f%%\t%s\t%s\t%s", percent_of(path, part->ns), DURATION(part->ns),
                  part->runnable_ns ? DURATION(part->runnable_ns) : "", what)
            ->stack = shows_stacks ? part->stack : 0;
        rest_ns -= part->ns;
        free(what);
    }
    if (percent_of(path, rest_ns) >= MIN_ROW_PERCENT)
        table_add(&table, "%.0f%%\t%s\t\tin smaller parts", percent_of(path, rest_ns),
                  DURATION(rest_ns));
    bool has_ended = path->path.count && !model_is_range(path->model) &&
                     path->model->processes.items[path->path.items->owner].end != END_RUNNING;
    table_print(&table, page, has_ended ? "What the end waited for" : "What it waited for");
    print_processes(path, page, top);
}

void path_part_put_json(const struct model *model, const struct path_part *part, struct json *json,
                        const char *key)
{
    if (!part) {
        json_string(json, key, NULL);
        return;
    }
    const struct model_frame *frame = &model->frames.items[part->frame];
    json_object(json, key);
    json_string(json, "kind", path_part_kind_names[part->kind]);
    model_json_string(json, "program", model, part->program);
    json_unsigned(json, "process", part->process);
    model_json_string(json, "call", model, part->call);
    model_json_place(json, model, frame->function, frame->file, frame->line);
    model_json_stack(json, "stack", model, part->stack);
    json_unsigned(json, "time_ns", part->ns);
    json_unsigned(json, "runnable_ns", part->runnable_ns);
    json_unsigned(json, "unexplained_ns", part->unexplained_ns);
    json_end(json);
}

void critical_path_put_json(const struct critical_path *path, struct json *json, size_t top)
{
    if (!path->path.count) {
        json_string(json, "critical_path", NULL);
        return;
    }
    json_object(json, "critical_path");
    json_unsigned(json, "time_ns", path->parts.ns);
    json->line_depth++;
    json_array(json, "parts");
    for (size_t i = 0; i < path->parts.list.count && i < 2 * top; i++)
        path_part_put_json(path->model, &path->parts.list.items[i], json, NULL);
    json_end(json);
    json->line_depth--;
    json_end(json);
}
