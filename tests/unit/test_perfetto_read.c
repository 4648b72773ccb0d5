#include <sys/stat.h>
#include <unistd.h>

#include "export/trace/codec.h"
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

static void expect_same_row(const struct field *fields, const void *a, const void *b)
{
    for (const struct field *field = fields; field->name; field++)
        if (memcmp((char *)a + field->offset, (char *)b + field->offset, field->bytes) != 0)
            ck_abort_msg("%s differs", field->name);
}

static void expect_same_tables(const struct model_table *tables, size_t count, const void *a,
                               const void *b, bool has_counters)
{
    for (const struct model_table *table = tables; table < tables + count; table++) {
        if (!has_counters && table == &model_tables[MODEL_COUNTERS])
            continue;
        ck_assert_uint_eq(table_rows(table, a)->count, table_rows(table, b)->count);
        for (size_t i = 0; i < table_rows(table, a)->count; i++)
            expect_same_row(table->fields, table_row(table, a, i), table_row(table, b, i));
    }
}

#define EXPECT_SAME_ITEMS(vec, same)                                                             \
    ck_assert_uint_eq(model.vec.count, written.vec.count);                                       \
    for (size_t i = 0; i < model.vec.count; i++) {                                               \
        const __typeof__(*model.vec.items) *a = &written.vec.items[i], *b = &model.vec.items[i]; \
        if (!(same))                                                                             \
            ck_abort_msg("%s differ", #vec);                                                     \
    }

static void expect_same_totals(void)
{
    expect_same_row(run_fields, &written.run, &model.run);
    EXPECT_SAME_ITEMS(strings, !*a || !strcmp(*a, *b))
    EXPECT_SAME_ITEMS(stacks, !memcmp(a, b, sizeof *a))
    EXPECT_SAME_ITEMS(stack_frames, *a == *b)
    expect_same_tables(model_tables, MODEL_TABLES, &written, &model, model.counters.count);
    for (size_t part = 0; part < model_parts(&model); part++)
        expect_same_tables(totals_tables, TOTALS_TABLES, model_part(&written, part),
                           model_part(&model, part), false);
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
    EXPECT_SAME_ITEMS(events, same_args(a, b) && a->start_ns == b->start_ns &&
                                  a->duration_ns == b->duration_ns && a->thread == b->thread &&
                                  a->name == b->name && a->stack == b->stack &&
                                  a->category == b->category)
    ck_assert_uint_eq(model.counters.count, written.counters.count);
    for (size_t at = 0; at < model.counters.count; at++) {
        EXPECT_SAME_ITEMS(counters.items[at].points,
                          a->time_ns == b->time_ns && a->value == b->value)
    }
}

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

/* Packed by hand: a row of a table, or with no table, a TrackEvent. Track 6 is thread 1's. */
struct forgery {
    const char *table;
    const char *bytes;
};

static void append_forgery(struct sink *sink, const void *context)
{
    const struct forgery *forgery = context;
    size_t size = strlen(forgery->bytes);
    if (forgery->table)
        wire_put_bytes(sink_buffer(sink, CHUNK_TABLES), codec_table_number(forgery->table),
                       forgery->bytes, size);
    else
        trace_append_event(sink, 1, forgery->bytes, size);
}

#define INSTANT "\x48\x03\x58\x06\x50\x01"

static const struct forgery bad[] = {
    {"strings", "main"},                                    /* a second time */
    {"threads", ""},                                        /* no process */
    {"threads", "\x08\x7f"},                                /* no such process */
    {"frames", "\x18\x7f"},                                 /* no such name */
    {"stacks", ""},                                         /* no frames */
    {"stacks", "\x0a\x01\x7f"},                             /* no such frame */
    {"heap_sites", "\x08\x01\x10\x01\x22\x02\x18\x01"},     /* frees more than it allocated */
    {"call_totals", "\x08\x01\x10\x7f"},                    /* no such stack */
    {"zones", "\x08\x01\x58\x02"},                          /* no such capture */
    {"processes", "\x18\x03"},                              /* its own parent */
    {"counters", "\x20\x7f"},                               /* no such thread */
    {NULL, INSTANT "\x18\xff\x7f"},                         /* no such category name */
    {"notes", "\x0a\x7f"},                                  /* not a message */
    {NULL, "\x48\x02\x58\x06"},                             /* an end without a begin */
    {NULL, "\x48\x04\x58\x7f"},                             /* no such counter */
    {NULL, INSTANT "\x18\x01\x58\x7e"},                     /* no such thread */
    {NULL, INSTANT "\x18\x01\xc0\x03\x7f"},                 /* no such stack */
    {NULL, INSTANT "\x18\x01\x22\x05\x08\x01\x88\x01\x7f"}, /* no such path */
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
        {"notes", "\x08\x63\xf8\x06\x01"},                 /* a kind and a field */
        {"call_totals", "\x08\x01\x10\x01\x38\x63"},       /* a category */
        {"timeline_key", "\x12\x05novel\x12\x02\x66\x64"}, /* the args `novel` and `fd` */
        {NULL, INSTANT "\x18\x63"},
        {NULL, INSTANT "\x18\x01\x22\x04\x08\x01\x20\x05\x22\x04\x08\x02\x20\x07"},
    };
    wire_put_bytes(sink_buffer(sink, CHUNK_TABLES), 99, "a table", strlen("a table"));
    for (size_t i = 0; i < ARRAY_SIZE(novelties); i++)
        append_forgery(sink, &novelties[i]);
}

START_TEST(what_a_later_release_adds_is_skipped)
{
    replace_trace(trace_forge(&written, append_novelties, NULL));
    ck_assert(read_trace(trace, PERFETTO_EVERYTHING));
    ck_assert(!model.run.partial);
    ck_assert_int_eq(VEC_LAST(&model.notes)->kind, NOTE_LIMIT);
    ck_assert_uint_eq(model.totals.call_totals.count, written.totals.call_totals.count);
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
    ck_assert(model.totals.heap_sites.count == 1 && model.totals.call_totals.count == 1);
    ck_assert_uint_eq(model.totals.call_totals.items[0].bytes, 400);
    ck_assert_uint_eq(model.totals.zones.items[0].count, 1);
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
        wire_put_head(sink_buffer(sink, CHUNK_TABLES), codec_table_number("processes"), 0);
}

static void append_huge_row(struct sink *sink, const void *context)
{
    (void)context;
    static const char zeros[4 << 20];
    wire_put_bytes(sink_buffer(sink, CHUNK_TABLES), codec_table_number("strings"), zeros,
                   sizeof zeros);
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
