#include "symbolize/perf_map.h"

#include <ctype.h>
#include <unistd.h>

#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"
#include "symbolize/ranges.h"

/* No real map comes near these, which bound the time that a look-up takes. */
enum { MAX_CODE_BYTES = 64 << 20, MAX_TENANTS = 4096 };

struct perf_map {
    char *text;
    uint64_t skipped_bytes; /* of the file, before `text` */
    range_list ranges;      /* a value is where the name is in `text`, so a later one is larger */
    enum engine engine;
};

static const char *const v8_functions[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};

/* Returns what follows the number and its blanks, or NULL. */
static char *read_hex(char *text, uint64_t *number)
{
    if (!text || !isxdigit((unsigned char)*text))
        return NULL;
    *number = strtoull(text, &text, 16);
    size_t blanks = strspn(text, " \t");
    return blanks ? text + blanks : NULL;
}

static void add_line(struct perf_map *map, char *line)
{
    uint64_t start, bytes;
    const char *name = read_hex(read_hex(line, &start), &bytes);
    if (!name || !*name || bytes > MAX_CODE_BYTES)
        return;
    ranges_add(&map->ranges, start, start + bytes, (uint32_t)(name - map->text));
    if (!map->engine && (starts_with(name, "Builtin:") || starts_with_any(name, v8_functions)))
        map->engine = ENGINE_V8;
    if (!map->engine && strcmp(name, "Interpreter") == 0)
        map->engine = ENGINE_JVM;
}

struct perf_map *perf_map_read(int fd, uint64_t file_bytes, bool is_finished)
{
    struct perf_map *map = xcalloc(1, sizeof *map);
    size_t wanted = file_bytes < PERF_MAP_MAX_BYTES ? file_bytes : PERF_MAP_MAX_BYTES, length = 0;
    uint64_t skipped = file_bytes - wanted;
    map->skipped_bytes = skipped;
    map->text = xmalloc(wanted + 1);
    for (ssize_t got; length < wanted; length += (size_t)got)
        if ((got = pread(fd, map->text + length, wanted - length, (off_t)(skipped + length))) <= 0)
            break;
    if (is_finished)
        map->text[length++] = '\n';
    /* A line that lacks its start or its end is only a part of one. */
    for (char *line = map->text, *end; (end = memchr(line, '\n', map->text + length - line));
         line = end + 1) {
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        if (line > map->text || !skipped)
            add_line(map, line);
    }
    ranges_sort(&map->ranges);
    ranges_limit_nesting(&map->ranges, MAX_TENANTS);
    return map;
}

void perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    VEC_FREE(&map->ranges);
    free(map->text);
    free(map);
}

enum engine perf_map_engine(const struct perf_map *map)
{
    return map->engine;
}

static void set_text(char *field, const char *text)
{
    snprintf(field, PERF_MAP_NAME_BYTES, "%.*s", PERF_MAP_NAME_BYTES - 1, text);
}

/* Removes ":NUMBER" from the end, and returns the number or 0. */
static uint32_t take_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* Both a function's name and a path may hold spaces. */
static char *space_before_file(char *text)
{
    static const char *const starts[] = {" /", " file://", " node:", NULL};
    for (char *space = text; (space = strchr(space, ' ')); space++)
        if (starts_with_any(space, starts))
            return space;
    return strrchr(text, ' ');
}

/* As much of its end as tells it from other files of that name. */
static const char *short_path(const char *path)
{
    const char *file = NULL;
    for (const char *at = path; (at = strstr(at, "/node_modules/")); at++)
        file = at + strlen("/node_modules/");
    if (file)
        return file;
    file = lbasename(path);
    if (starts_with(file, "index.") && file > path)
        for (file--; file > path && file[-1] != '/';)
            file--;
    return file;
}

/* Totals go by function, so two without a name must not share one. */
static void name_after_place(struct perf_map_entry *entry, bool is_top_level)
{
    enum { SHOWN_BYTES = 200 };
    const char *file = short_path(entry->file);
    if (is_top_level)
        snprintf(entry->function, sizeof entry->function, "(top level %.*s)", SHOWN_BYTES, file);
    else
        snprintf(entry->function, sizeof entry->function, "(anonymous %.*s:%u)", SHOWN_BYTES, file,
                 entry->line);
}

/* As in "JS:*load /srv/app.js:12:5", where the sign tells how far it has been compiled. */
static void describe_v8(const char *name, struct perf_map_entry *entry)
{
    static const char *const library[] = {"node:", "internal/", NULL};
    entry->code = CODE_STUB;
    if (!starts_with_any(name, v8_functions))
        return;
    name = strchr(name, ':') + 1;
    entry->is_interpreted = *name == '~';
    set_text(entry->function, name + strspn(name, "~^+*'"));
    char *space = space_before_file(entry->function);
    uint32_t column = 0;
    if (space) {
        *space++ = '\0';
        set_text(entry->file, space + (starts_with(space, "file://") ? strlen("file://") : 0));
        column = take_number(entry->file);
        entry->line = take_number(entry->file);
        entry->line = entry->line ? entry->line : column; /* older versions give only the line */
    }
    if (!*entry->function)
        name_after_place(entry, entry->line == 1 && column == 1);
    entry->code = starts_with_any(entry->file, library) ? CODE_LIBRARY : CODE_PROGRAM;
}

/* As in "int shop.Cart.total(java.util.List)". */
static void describe_jvm(const char *name, struct perf_map_entry *entry)
{
    static const char *const library[] = {"java.",    "javax.",  "jdk.",   "sun.",
                                          "com.sun.", "kotlin.", "scala.", NULL};
    entry->code = strcmp(name, "Interpreter") == 0 ? CODE_INTERPRETER : CODE_STUB;
    const char *open = strchr(name, '('), *space = strchr(name, ' ');
    if (!open || !space || space > open || !memchr(space, '.', open - space))
        return;
    set_text(entry->function, space + 1);
    entry->function[strcspn(entry->function, "(")] = '\0';
    /* A lambda's class only passes the call on to a method with the lambda's body. */
    bool is_glue = strstr(entry->function, "$$Lambda");
    entry->code = is_glue                                     ? CODE_STUB
                  : starts_with_any(entry->function, library) ? CODE_LIBRARY
                                                              : CODE_PROGRAM;
}

void perf_map_describe(const struct perf_map *map, uint32_t number, struct perf_map_entry *entry)
{
    char name[PERF_MAP_NAME_BYTES];
    set_text(name, map->text + number);
    *entry = (struct perf_map_entry){.code = CODE_OTHER};
    set_text(entry->function, name);
    if (map->engine == ENGINE_V8)
        describe_v8(name, entry);
    else if (map->engine == ENGINE_JVM)
        describe_jvm(name, entry);
}

uint32_t perf_map_find(const struct perf_map *map, uint64_t address, uint64_t written_bytes,
                       bool *is_reused)
{
    uint32_t latest = 0, earliest = 0, tenants = 0;
    for (const struct range *range = ranges_first(&map->ranges, address); range;
         range = ranges_next(&map->ranges, range, address)) {
        tenants++;
        if (range->value > latest && map->skipped_bytes + range->value < written_bytes)
            latest = range->value;
        if (!earliest || range->value < earliest)
            earliest = range->value;
    }
    *is_reused = tenants > 1;
    return latest ? latest : earliest;
}

enum engine engine_of_module(struct symbol_module *module)
{
    static const char *const v8[] = {"_ZN2v87Isolate3NewE", NULL};
    static const char *const jvm[] = {"JVM_MonitorWait", "JIMAGE_Open", "Java_java_",
                                      "Java_jdk_",       "Java_sun_",   NULL};
    return symbol_module_defines(module, v8)    ? ENGINE_V8
           : symbol_module_defines(module, jvm) ? ENGINE_JVM
                                                : ENGINE_NONE;
}
