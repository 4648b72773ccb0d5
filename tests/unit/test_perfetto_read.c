#include <sys/stat.h>
#include <unistd.h>

#include "export/trace/totals_fields.h"
#include "symbolize/base/memory.h"
#include "tests/model/sample_model.h"
#include "tests/model/trace_file.h"

/* Last, because Check defines a macro named fail. */
#include "tests/check_main.h"

static struct model written, model;
static struct trace trace;
static struct error error;

static void set_up(void)
{
    model_init(&written);
    sample_model_build(&written);
    sample_model_annotate(&written);
    trace = trace_of(&written);
}

static void tear_down(void)
{
    model_free(&written);
    model_free(&model);
    free(trace.data);
}

static bool read_trace(struct trace bytes, enum perfetto_parts parts)
{
    model_free(&model);
    return trace_read(bytes, parts, &model, &error);
}

static void replace_trace(struct trace other)
{
    free(trace.data);
    trace = other;
}

/* The field lists compare `a` with `b`. */
#define NUMBER(field) same &= a->field == b->field;
#define ID(field, table) NUMBER(field)
#define NEEDED(field, table) NUMBER(field)
#define CHOICE(field, last, otherwise) NUMBER(field)
#define BYTES(field) same &= !memcmp(&a->field, &b->field, sizeof a->field);
#define COMPARE_AT(place, fields)                                             \
    {                                                                         \
        const __typeof__(model.place) *a = &written.place, *b = &model.place; \
        bool same = true;                                                     \
        {fields};                                                             \
        if (!same)                                                            \
            ck_abort_msg("%s differs", #place);                               \
    }
#define COMPARE_TABLE(table, fields)                           \
    ck_assert_uint_eq(model.table.count, written.table.count); \
    for (size_t i = 0; i < model.table.count; i++)             \
    COMPARE_AT(table.items[i], fields)

/* clang-format off */
static void expect_same_capture(size_t at)
{
    COMPARE_TABLE(captures.items[at].heaps, CAPTURE_HEAP_FIELDS)
    for (size_t i = 0; i < model.captures.items[at].heaps.count; i++)
        COMPARE_AT(captures.items[at].heaps.items[i].heap, HEAP_FIELDS BYTES(size_classes))
    COMPARE_TABLE(captures.items[at].heap_sites, HEAP_SITE_FIELDS BYTES(at_peak) BYTES(at_end))
    COMPARE_TABLE(captures.items[at].call_totals, CALL_TOTAL_FIELDS)
    COMPARE_TABLE(captures.items[at].zones, ZONE_FIELDS)
}

static void expect_same_totals(void)
{
    COMPARE_AT(run, RUN_FIELDS)
    COMPARE_TABLE(strings, same = !*a || !strcmp(*a, *b);)
    COMPARE_TABLE(modules, MODULE_FIELDS)
    COMPARE_TABLE(frames, FRAME_FIELDS)
    COMPARE_TABLE(stacks, NUMBER(first) NUMBER(depth) NUMBER(caller) NUMBER(same_frames))
    COMPARE_TABLE(stack_frames, same = *a == *b;)
    COMPARE_TABLE(processes, PROCESS_FIELDS)
    for (size_t i = 0; i < model.processes.count; i++)
        COMPARE_AT(processes.items[i].heap, HEAP_FIELDS BYTES(size_classes))
    COMPARE_TABLE(threads, THREAD_FIELDS)
    COMPARE_TABLE(heap_sites, HEAP_SITE_FIELDS BYTES(at_peak) BYTES(at_end) BYTES(history))
    COMPARE_TABLE(call_totals, CALL_TOTAL_FIELDS)
    COMPARE_TABLE(zones, ZONE_FIELDS)
    COMPARE_TABLE(captures, CAPTURE_FIELDS)
    for (size_t at = 0; at < model.captures.count; at++)
        expect_same_capture(at);
    COMPARE_TABLE(blocked, BLOCKED_FIELDS)
    COMPARE_TABLE(notes, NOTE_FIELDS)
}

static bool same_args(const struct model_event *a, const struct model_event *b)
{
    return a->arg_mask == b->arg_mask &&
           !memcmp(&written.arg_values.items[a->first_arg], &model.arg_values.items[b->first_arg],
                   __builtin_popcount(a->arg_mask) * sizeof(uint64_t));
}

static void expect_same_model(void)
{
    expect_same_totals();
    COMPARE_TABLE(events, same = same_args(a, b); NUMBER(start_ns) NUMBER(duration_ns)
                  NUMBER(thread) NUMBER(name) NUMBER(stack) NUMBER(category))
    COMPARE_TABLE(counters, COUNTER_FIELDS NUMBER(points.count))
    for (size_t at = 0; at < model.counters.count; at++) {
        COMPARE_TABLE(counters.items[at].points, NUMBER(time_ns) NUMBER(value))
    }
}
/* clang-format on */

static void expect_damage(const char *words)
{
    ck_assert(model.run.partial);
    ck_assert_int_eq(VEC_LAST(&model.notes)->kind, NOTE_DAMAGE);
    ck_assert_ptr_nonnull(strstr(model_string(&model, VEC_LAST(&model.notes)->message), words));
}

START_TEST(everything_comes_back)
{
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    expect_same_model();
}
END_TEST

START_TEST(totals_come_back_without_unpacking_the_timeline)
{
    trace.data[trace.size - 100] ^= 1;
    ck_assert(read_trace(trace, PERFETTO_TOTALS));
    expect_same_totals();
    ck_assert_uint_eq(model.events.count + model.counters.count, 0);
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    expect_damage("the totals are whole");
}
END_TEST

START_TEST(an_empty_model_comes_back)
{
    model_free(&written);
    model_init(&written);
    replace_trace(trace_of(&written));
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    expect_same_model();
}
END_TEST

/* Enough to go round the sink's slots, with every arg at its widest now and then. */
static void add_random_events(void)
{
    unsigned seed = 1;
    for (int i = 0; i < 40000; i++) {
        struct args args = {0};
        for (int arg = 0; arg < ARG_KINDS; arg++)
            if (i % 100 == 0 || rand_r(&seed) % 4 == 0)
                args_set(&args, arg,
                         arg_specs[arg].type == ARG_IS_STRING
                             ? model_add_format(&written, "text %d", rand_r(&seed))
                             : UINT64_MAX - rand_r(&seed));
        struct model_event event = {.start_ns = SAMPLE_EXEC_NS + rand_r(&seed) % 50000,
                                    .duration_ns = rand_r(&seed) % 100 - 1,
                                    .thread = 1 + i % 3,
                                    .name = i % 5,
                                    .stack = i % written.stacks.count,
                                    .category = i % CATEGORY_COUNT};
        if (args.present & 1u << ARG_CATEGORY)
            event.category = CATEGORY_USER;
        if (event.duration_ns < 0)
            event.duration_ns = DURATION_INSTANT;
        model_add_event(&written, event, &args);
    }
    model_sort_events(&written);
}

START_TEST(a_long_timeline_comes_back_whole_or_as_a_prefix_without_false_hangs)
{
    add_random_events();
    replace_trace(trace_of(&written));
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    expect_same_model();

    ck_assert(read_trace((struct trace){trace.data, trace.size / 4 * 3}, PERFETTO_EVERYTHING));
    expect_damage("cut short");
    ck_assert(model.events.count > 0 && model.events.count < written.events.count);
    bool is_prefix = true;
    for (size_t i = 0; i < model.events.count; i++)
        is_prefix &= model.events.items[i].start_ns == written.events.items[i].start_ns &&
                     model.events.items[i].duration_ns != DURATION_UNFINISHED;
    ck_assert(is_prefix);
}
END_TEST

START_TEST(every_truncation_is_noticed)
{
    size_t partial = 0;
    for (size_t size = 0; size < trace.size; size++) {
        if (read_trace((struct trace){trace.data, size}, _i)) {
            expect_damage("cut short");
            partial++;
        } else {
            ck_assert_ptr_nonnull(strstr(error.message, "/proc/self/fd/"));
        }
    }
    ck_assert_uint_gt(partial, trace.size / 2);
}
END_TEST

START_TEST(no_changed_byte_gives_a_wrong_answer_in_silence)
{
    for (size_t at = 0; at < trace.size; at++) {
        char kept = trace.data[at];
        trace.data[at] = (char)(kept ^ 1 << (at + _i * 4) % 8);
        if (read_trace(trace, PERFETTO_EVERYTHING) && !model.run.partial)
            expect_same_model();
        trace.data[at] = kept;
    }
}
END_TEST

START_TEST(other_files_get_a_clear_error)
{
    char *foreign[] = {"", "{\"traceEvents\": []}", "\x0a\x02\x50\x01"};
    for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
        ck_assert(!read_trace((struct trace){foreign[i], strlen(foreign[i])}, PERFETTO_TOTALS));
        ck_assert_ptr_nonnull(strstr(error.message, "is not a Perfetto trace from libtrace"));
    }
    /* The header is the first packet, and ends with the version. */
    trace.data[1 + trace.data[1]] = FORMAT_VERSION + 1;
    ck_assert(!read_trace(trace, PERFETTO_TOTALS));
    ck_assert_ptr_nonnull(strstr(error.message, "needs a newer libtrace"));
}
END_TEST

START_TEST(a_fifo_or_a_missing_file_is_refused)
{
    char folder[] = "/tmp/libtrace-test-XXXXXX", path[64];
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/trace", folder);
    model_init(&model);
    ck_assert(!perfetto_read(path, PERFETTO_TOTALS, &model, &error));
    ck_assert_ptr_nonnull(strstr(error.message, "/trace: No such file"));
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    bool usable = perfetto_read(path, PERFETTO_TOTALS, &model, &error);
    unlink(path);
    rmdir(folder);
    ck_assert(!usable);
    ck_assert_ptr_nonnull(strstr(error.message, "/trace: not a regular file"));
}
END_TEST

/* Packed by hand: a row of a table, or with table 0, a TrackEvent. Track 6 is thread 1's. */
struct forgery {
    uint32_t table;
    const char *bytes;
};

static void append_forgery(struct sink *sink, const void *context)
{
    const struct forgery *forgery = context;
    size_t size = strlen(forgery->bytes);
    if (forgery->table)
        wire_put_bytes(sink_buffer(sink, CHUNK_TABLES), forgery->table, forgery->bytes, size);
    else
        trace_append_event(sink, 1, forgery->bytes, size);
}

#define INSTANT "\x48\x03\x58\x06\x50\x01"

static const struct forgery bad[] = {
    {TABLE_STRINGS, "main"},                                /* a second time */
    {TABLE_THREADS, ""},                                    /* no process */
    {TABLE_THREADS, "\x08\x7f"},                            /* no such process */
    {TABLE_FRAMES, "\x18\x7f"},                             /* no such name */
    {TABLE_STACKS, ""},                                     /* no frames */
    {TABLE_STACKS, "\x0a\x01\x7f"},                         /* no such frame */
    {TABLE_HEAP_SITES, "\x08\x01\x10\x01\x22\x02\x18\x01"}, /* frees more than it allocated */
    {TABLE_CALL_TOTALS, "\x08\x01\x10\x7f"},                /* no such stack */
    {TABLE_ZONES, "\x08\x01\x58\x02"},                      /* no such capture */
    {TABLE_CAPTURE_HEAPS, "\x10\x01\x1a\x02\x08\x01"},      /* no capture */
    {TABLE_COUNTERS, "\x20\x7f"},                           /* no such thread */
    {0, INSTANT "\x18\xff\x7f"},                            /* no such category name */
    {TABLE_NOTES, "\x0a\x7f"},                              /* not a message */
    {0, "\x48\x02\x58\x06"},                                /* an end without a begin */
    {0, "\x48\x04\x58\x7f"},                                /* no such counter */
    {0, INSTANT "\x18\x01\x58\x7e"},                        /* no such thread */
    {0, INSTANT "\x18\x01\xc0\x03\x7f"},                    /* no such stack */
    {0, INSTANT "\x18\x01\x22\x05\x08\x01\x88\x01\x7f"},    /* no such path */
};

START_TEST(an_impossible_row_or_event_is_damage)
{
    replace_trace(trace_forge(&written, append_forgery, &bad[_i]));
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    expect_damage("damaged");
    ck_assert_uint_eq(model.events.count, 0);
}
END_TEST

static void append_novelties(struct sink *sink, const void *context)
{
    (void)context;
    static const struct forgery novelties[] = {
        {99, "a table"},
        {TABLE_NOTES, "\x08\x63\xf8\x06\x01"},                 /* a kind and a field */
        {TABLE_CALL_TOTALS, "\x08\x01\x10\x01\x38\x63"},       /* a category */
        {TABLE_TIMELINE_KEY, "\x12\x05novel\x12\x02\x66\x64"}, /* the args `novel` and `fd` */
        {0, INSTANT "\x18\x63"},
        {0, INSTANT "\x18\x01\x22\x04\x08\x01\x20\x05\x22\x04\x08\x02\x20\x07"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(novelties); i++)
        append_forgery(sink, &novelties[i]);
}

START_TEST(what_a_later_release_adds_is_skipped)
{
    replace_trace(trace_forge(&written, append_novelties, NULL));
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    ck_assert(!model.run.partial);
    ck_assert_int_eq(VEC_LAST(&model.notes)->kind, NOTE_LIMIT);
    ck_assert_uint_eq(model.call_totals.count, written.call_totals.count);
    ck_assert_uint_eq(model.events.count, 1);
    ck_assert_uint_eq(model.events.items[0].arg_mask, 1u << ARG_FD);
    ck_assert_uint_eq(model.arg_values.items[0], 7);
}
END_TEST

START_TEST(a_capture_replaces_the_totals)
{
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    ck_assert(!model_narrow_to_capture(&model, "cold"));
    expect_same_model();
    ck_assert(model_narrow_to_capture(&model, "warm"));
    ck_assert_uint_eq(model.run.end_ns - model.run.start_ns, 36000000);
    ck_assert_uint_eq(model.processes.items[1].heap.allocated_bytes, 500);
    ck_assert_uint_eq(model.processes.items[2].heap.allocated_bytes, 0);
    ck_assert(model.processes.items[2].heap.unseen);
    ck_assert(model.heap_sites.count == 1 && model.call_totals.count == 1);
    ck_assert_uint_eq(model.call_totals.items[0].bytes, 400);
    ck_assert_uint_eq(model.zones.items[0].count, 1);
    ck_assert_uint_eq(model.blocked.count, 0);
    ck_assert_uint_eq(model.counters.items[0].points.count, 1);
}
END_TEST

enum { BOMB_ROWS = 1000000 };

/* Two bytes for each process, before they are compressed. */
static void append_many_rows(struct sink *sink, const void *context)
{
    (void)context;
    for (int i = 0; i < BOMB_ROWS; i++)
        wire_put_head(sink_buffer(sink, CHUNK_TABLES), TABLE_PROCESSES, 0);
}

static void append_huge_row(struct sink *sink, const void *context)
{
    (void)context;
    static const char zeros[4 << 20];
    wire_put_bytes(sink_buffer(sink, CHUNK_TABLES), TABLE_STRINGS, zeros, sizeof zeros);
}

START_TEST(a_small_file_cannot_unpack_without_limit)
{
    replace_trace(trace_forge(&written, append_many_rows, NULL));
    ck_assert(read_trace(trace, PERFETTO_TOTALS));
    expect_damage("damaged");
    ck_assert_uint_lt(model.processes.count * sizeof *model.processes.items, 80 << 20);

    replace_trace(trace_forge(&written, append_huge_row, NULL));
    ck_assert(!read_trace(trace, PERFETTO_TOTALS));
    ck_assert_ptr_nonnull(strstr(error.message, "is damaged"));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("perfetto_read");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, everything_comes_back);
    tcase_add_test(tests, totals_come_back_without_unpacking_the_timeline);
    tcase_add_test(tests, an_empty_model_comes_back);
    tcase_add_test(tests, a_long_timeline_comes_back_whole_or_as_a_prefix_without_false_hangs);
    tcase_add_loop_test(tests, every_truncation_is_noticed, 0, PERFETTO_EVERYTHING + 1);
    tcase_add_loop_test(tests, no_changed_byte_gives_a_wrong_answer_in_silence, 0, 2);
    tcase_add_test(tests, other_files_get_a_clear_error);
    tcase_add_test(tests, a_fifo_or_a_missing_file_is_refused);
    tcase_add_loop_test(tests, an_impossible_row_or_event_is_damage, 0, ARRAY_SIZE(bad));
    tcase_add_test(tests, what_a_later_release_adds_is_skipped);
    tcase_add_test(tests, a_capture_replaces_the_totals);
    tcase_add_test(tests, a_small_file_cannot_unpack_without_limit);
    return run_tests("perfetto_read", tests);
}
