#include "preload/format/settings.h"

#include <string.h>

#include "preload/format/launcher.h"
#include "preload/format/output_name.h"
#include "preload/format/text.h"
#include "preload/format/values.h"

#define PREFIX "LIBTRACE_"
#define FIELD(name) offsetof(struct settings, name)

const struct setting_spec setting_specs[] = {
    {PREFIX "OUTPUT", SETTING_OUTPUT, FIELD(output), DEFAULT_OUTPUT, 0, 0,
     "a path, with %e, %p, %h, %t, %r, %q{VAR} or %%",
     "Where the trace goes: %e program, %p pid, %h host, %t time, %r rank, %q{VAR}."},
    {PREFIX "MIN_HEAP_SIZE", SETTING_SIZE, FIELD(min_heap_bytes), "4096", 0, INT64_MAX,
     "a size such as 4096, 4k or 1.5M",
     "Put every allocation of at least this size on the timeline and in the profile."},
    {PREFIX "EXACT", SETTING_SWITCH, FIELD(exact), "0", 0, 1, SWITCH_WORDS,
     "Put every allocation in the profile, so that nothing is estimated."},
    {PREFIX "SAMPLE_INTERVAL", SETTING_SIZE, FIELD(sample_interval_bytes), "32K", 0, 1 << 30,
     "a size up to 1G, such as 32K",
     "Sample smaller allocations once per this many bytes; 0 only counts them."},
    {PREFIX "LEAKS", SETTING_CHOICE, FIELD(leaks), "auto", 0, 2, "auto, all or off",
     "Which processes to scan for blocks that nothing points to; auto takes the first run of each "
     "program, and others if that is cheap."},
    {PREFIX "CPU", SETTING_SWITCH, FIELD(cpu), "0", 0, 1, SWITCH_WORDS,
     "Sample the stacks of running threads, to see where they compute."},
    {PREFIX "MIN_WAIT_TIME", SETTING_DURATION, FIELD(min_wait_ns), "1us", 0, INT64_MAX,
     "a duration such as 500ns, 10us or 2ms",
     "Leave shorter waits and I/O calls off the timeline; totals still include them."},
    {PREFIX "CAPTURE_IO_SIZE", SETTING_SIZE, FIELD(capture_bytes), "0", 0, MAX_CAPTURE_BYTES,
     "a size from 0 to 4096", "Keep this many bytes of each read and write on the timeline."},
    {PREFIX "STACK_DEPTH", SETTING_NUMBER, FIELD(stack_depth), "64", 0, MAX_STACK_DEPTH,
     "a number from 0 to 256", "Keep this many innermost frames; 0 turns stacks off."},
    {PREFIX "STACK_PATTERN", SETTING_TEXT, FIELD(stack_pattern), "*", 0, 0,
     "comma-separated globs such as app,libfoo*",
     "Show only the frames of modules whose file name matches."},
    {PREFIX "FRAMES", SETTING_CHOICE, FIELD(frames), "all", 0, 1, "all or native",
     "Which frames stacks have; native leaves out those of interpreted scripts."},
    {PREFIX "EVENTS", SETTING_CATEGORIES, FIELD(categories), "all", 0, INT64_MAX,
     "all, or a comma-separated list of heap, mmap, io, lock, wait, thread and user",
     "Record only these categories."},
    {PREFIX "BUFFER_SIZE", SETTING_SIZE, FIELD(buffer_bytes), "32M", 16 << 10, (int64_t)8 << 30,
     "a size from 16K to 8G", "The timeline's ring; when it is full, the oldest events go."},
    {PREFIX "PAUSED", SETTING_SWITCH, FIELD(paused), "0", 0, 1, SWITCH_WORDS,
     "Record nothing until `libtrace start PID`."},
    {PREFIX "SNAPSHOT_EVERY", SETTING_DURATION, FIELD(snapshot_every_ns), NULL, 1000000000,
     INT64_MAX / 2, "a duration of at least 1s, such as 30s, 10m or 1h",
     "Write the trace so far this often, as NAME-snapshot-N; the latest three stay."},
    {PREFIX "SNAPSHOT_AT", SETTING_SIZE_OR_SHARE, FIELD(snapshot_at), NULL, -99, INT64_MAX,
     "a size such as 2G, or a share from 1% to 99%",
     "Write it once, as NAME-memory, when a process's RSS reaches this size, or when this share of "
     "the memory limit is in use."},
    {PREFIX "UNWINDER", SETTING_CHOICE, FIELD(unwinder), "fast", 0, 1, "fast or libunwind",
     "How stacks are walked."},
    {PREFIX "RANK", SETTING_NUMBER, FIELD(rank), NULL, 0, INT32_MAX, "a number from 0",
     "Labels this tree's processes; by default from MPI or Slurm."},
    {PREFIX "TIME_OFFSET", SETTING_DURATION, FIELD(time_offset_ns), "0", -(INT64_MAX / 2),
     INT64_MAX / 2, "a signed duration such as -1.5ms", "Added to every timestamp."},
    {PREFIX "RECORDING_DIR", SETTING_TEXT, FIELD(recording_dir), NULL, 0, 0, "a folder",
     "Where the raw recording lives while the program runs; by default $TMPDIR, /tmp or "
     "/var/tmp, on a disk if possible."},
    {PREFIX "QUIET", SETTING_SWITCH, FIELD(quiet), "0", 0, 1, SWITCH_WORDS,
     "Print no summary; errors are still printed."},
};
const size_t setting_count = sizeof setting_specs / sizeof *setting_specs;

struct span settings_choice(const struct setting_spec *spec, int64_t place)
{
    const char *word = spec->accepts;
    for (; *word && place; place--) {
        word += strcspn(word, ", ");
        word += strncmp(word, " or ", strlen(" or ")) == 0 ? strlen(" or ") : *word ? 2 : 0;
    }
    return (struct span){word, strcspn(word, ", ")};
}

static bool parse_choice(const struct setting_spec *spec, struct span value, int64_t *number)
{
    for (*number = 0; *number <= spec->max; ++*number) {
        struct span choice = settings_choice(spec, *number);
        char word[16] = "";
        memcpy(word, choice.data, choice.length < sizeof word ? choice.length : sizeof word - 1);
        if (span_is(value, word))
            return true;
    }
    return false;
}

static bool parse_number_of(const struct setting_spec *spec, struct span value, int64_t *number)
{
    switch (spec->type) {
    case SETTING_SIZE:
        return value_parse_size(value, number);
    case SETTING_SIZE_OR_SHARE:
        return value_parse_size_or_share(value, number);
    case SETTING_DURATION:
        return value_parse_duration(value, number);
    case SETTING_SWITCH:
        return value_parse_switch(value, number);
    case SETTING_CATEGORIES:
        return value_parse_categories(value, number);
    case SETTING_CHOICE:
        return parse_choice(spec, value, number);
    default:
        return value_parse_integer(value, number);
    }
}

bool settings_set(struct settings *settings, const struct setting_spec *spec, const char *value)
{
    char *field = (char *)settings + spec->offset;
    struct span span = span_trim((struct span){value, strlen(value)});
    if (!span.length)
        return true;
    if (spec->type == SETTING_TEXT || spec->type == SETTING_OUTPUT) {
        if (span.length >= SETTING_TEXT_BYTES ||
            (spec->type == SETTING_OUTPUT && !output_pattern_valid(value)))
            return false;
        memcpy(field, span.data, span.length);
        field[span.length] = '\0';
        return true;
    }
    int64_t number;
    if (!parse_number_of(spec, span, &number) || number < spec->min || number > spec->max)
        return false;
    memcpy(field, &number, sizeof number);
    return true;
}

void settings_init(struct settings *settings)
{
    *settings = (struct settings){.rank = -1, .recording_dir = "/tmp"};
    for (size_t i = 0; i < setting_count; i++)
        if (setting_specs[i].fallback)
            settings_set(settings, &setting_specs[i], setting_specs[i].fallback);
}

/* Defaults that other software's variables decide. */
static void load_borrowed_defaults(struct settings *settings, char *const *environment)
{
    settings->rank = launcher_rank(environment);
    const char *folder = environment_get(environment, "TMPDIR");
    if (folder && *folder && strlen(folder) < SETTING_TEXT_BYTES)
        memcpy(settings->recording_dir, folder, strlen(folder) + 1);
}

static void add_quoted_entry(struct text *message, const char *entry)
{
    enum { SHOWN_BYTES = 80 };
    size_t length = strnlen(entry, SHOWN_BYTES);
    for (size_t i = 0; i < length; i++) {
        bool control = (unsigned char)entry[i] < ' ' || entry[i] == 0x7f;
        text_add_bytes(message, control ? "?" : &entry[i], 1);
    }
    text_add(message, entry[length] ? "..." : "");
}

static void load_entry(struct settings *settings, const char *entry,
                       void (*complain)(const char *message))
{
    char buffer[512];
    struct text message = text_in(buffer, sizeof buffer);
    add_quoted_entry(&message, entry);
    for (const struct setting_spec *spec = setting_specs; spec < setting_specs + setting_count;
         spec++) {
        const char *value = variable_if_named(entry, spec->name);
        if (!value)
            continue;
        if (!settings_set(settings, spec, value)) {
            TEXT_ADD(&message, " is ignored: it accepts ", spec->accepts);
            if (complain)
                complain(buffer);
        }
        return;
    }
    const char *equals = strchr(entry, '=');
    if (!equals || !equals[1])
        return;
    text_add(&message, " is ignored: unknown setting; after " PREFIX " comes one of");
    for (size_t i = 0; i < setting_count; i++)
        TEXT_ADD(&message, i ? ", " : " ", setting_specs[i].name + strlen(PREFIX));
    if (complain)
        complain(buffer);
}

void settings_load(struct settings *settings, char *const *environment,
                   void (*complain)(const char *message))
{
    settings_init(settings);
    load_borrowed_defaults(settings, environment);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, PREFIX, strlen(PREFIX)) == 0 &&
            !variable_if_named(*environment, RECORDING_VARIABLE))
            load_entry(settings, *environment, complain);
}
