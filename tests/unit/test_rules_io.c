/* small-io, reopen and fd-leak. */
#include "tests/model/builder.h"

/* ---- small-io ---- */

/* 100,000 reads of 8 bytes, which take a tenth of the run. */
static struct model_call_total *read_in_bits(enum file_kind kind, uint64_t running_ns)
{
    struct model_call_total *reads =
        READS("parse main", "/data/in", kind, .count = 100000, .bytes = 800000, .total_ns = SECOND);
    split_time(reads, running_ns, SECOND - running_ns);
    return reads;
}

static const struct {
    enum file_kind kind;
    bool if_they_run, if_they_sleep;
} kinds[] = {
    {FILE_STORED, true, true},           {FILE_ENDLESS, true, true},  {FILE_PIPE, true, false},
    {FILE_STREAM_SOCKET, true, false},   {FILE_UNTOLD, true, false},  {FILE_DEVICE, false, false},
    {FILE_MESSAGE_SOCKET, false, false}, {FILE_EVENTS, false, false}, {FILE_CODE_MAP, false, false},
};

START_TEST(what_a_buffer_saves_depends_on_the_kind_of_file_and_not_on_its_path)
{
    read_in_bits(kinds[_i].kind, SECOND);
    EXPECT(kinds[_i].if_they_run ? "small-io parse" : "");
    builder_reset();
    read_in_bits(kinds[_i].kind, MS);
    EXPECT(kinds[_i].if_they_sleep ? "small-io parse" : "");
}
END_TEST

START_TEST(small_io_says_what_it_would_save)
{
    read_in_bits(FILE_STORED, SECOND);
    EXPECT("small-io parse");
    EXPECT_SAYS(0,
                "100,000 reads of 8 B on average took 1.0 s; a buffer would save 10% of the run");
}
END_TEST

START_TEST(large_scattered_and_nested_calls_are_no_small_io)
{
    struct model_call_total *reads = read_in_bits(FILE_STORED, SECOND), faulty = *reads;
    reads->bytes = reads->count * 4096;
    EXPECT_HEALTH();
    *reads = faulty;
    reads->scattered = reads->count;
    EXPECT_HEALTH();
    *reads = faulty;
    reads->traits = TRAIT_NESTED;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(waiting_for_a_core_is_no_cost_of_the_calls)
{
    split_time(WRITES("log main", "/log", FILE_STORED, .count = 5000, .bytes = 50000,
                      .total_ns = SECONDS(5)),
               (uint64_t)10 * MS, 0);
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_message_that_is_answered_travels_alone)
{
    read_in_bits(FILE_STREAM_SOCKET, SECOND);
    WRITES("reply main", "/data/in", FILE_STREAM_SOCKET, .count = 100000, .bytes = 1 << 30);
    EXPECT_HEALTH();
}
END_TEST

START_TEST(a_record_that_is_synced_travels_alone)
{
    split_time(WRITES("commit main", "/log", FILE_STORED, .count = 5000, .bytes = 50000,
                      .total_ns = SECOND),
               SECOND, 0);
    EXPECT("small-io commit");
    IO("fsync", ACTION_SYNC, "commit:2 main", "/log", FILE_STORED, .count = 5000);
    EXPECT_HEALTH();
}
END_TEST

/* ---- reopen ---- */

static void open_and_read(enum file_kind kind)
{
    split_time(OPENS("load main", "/etc/app", kind, .count = 5000, .total_ns = SECOND), SECOND, 0);
    READS("load:2 main", "/etc/app", kind, .count = 5000, .bytes = 5000000);
}

static const struct {
    enum file_kind kind;
    const char *verdict;
} reopened[] = {{FILE_STORED, "reopen load"},
                {FILE_ENDLESS, "reopen load"},
                {FILE_KERNEL, ""},
                {FILE_PIPE, ""}};

START_TEST(only_some_kinds_of_file_can_be_kept_open)
{
    open_and_read(reopened[_i].kind);
    EXPECT(reopened[_i].verdict);
}
END_TEST

START_TEST(a_file_that_changes_must_be_opened_again)
{
    open_and_read(FILE_STORED);
    struct model_call_total *change = WRITES("save main", "/etc/app", FILE_STORED, .count = 5000);
    EXPECT_HEALTH();
    change->action = ACTION_OTHER;
    change->traits = TRAIT_REMOVES;
    EXPECT_HEALTH();
}
END_TEST

START_TEST(opens_that_fail_are_a_search)
{
    open_and_read(FILE_STORED);
    model.totals.call_totals.items->errors = 4000;
    EXPECT_HEALTH();
}
END_TEST

/* ---- fd-leak ---- */

/* One stack opens descriptors at an even pace. Each is last used as it is opened, and is closed at
 * once, unless these say otherwise. */
struct habit {
    uint32_t openings;
    uint32_t keeps_every, keeps_until; /* one in so many, among the first so many if not 0 */
    uint32_t cache_slots;              /* it keeps the latest so many */
    bool are_files;                    /* each with a path of its own; else sockets */
    uint64_t span_ns, used_for_ns;
};

static bool is_kept(struct habit habit, uint32_t number)
{
    return number + habit.cache_slots >= habit.openings ||
           (habit.keeps_every && number % habit.keeps_every == 0 &&
            (!habit.keeps_until || number < habit.keeps_until));
}

static void open_descriptors(struct habit habit)
{
    uint32_t kept = 0;
    for (uint32_t number = 0; number < habit.openings; number++) {
        uint64_t time_ns = (habit.span_ns ? habit.span_ns : SECONDS(9.9)) / habit.openings * number;
        struct model_call_total total = {
            1,
            at("connect_peer main"),
            text("open"),
            habit.are_files ? model_add_format(&model, "/data/%u", number) : text("tcp socket"),
            .category = CATEGORY_IO,
            .action = habit.are_files ? ACTION_OPEN : ACTION_CREATE,
            .count = 1,
            .first_ns = time_ns,
            .last_ns = time_ns,
            .live = is_kept(habit, number)};
        TOTALS_ADD(&model.totals, call_totals, &total);
        if (!total.live)
            continue;
        uint32_t cached = number < habit.cache_slots ? number + 1 : habit.cache_slots;
        kept++;
        struct model_descriptor descriptor = {
            1,      total.stack,    total.object,
            kept,   time_ns,        time_ns + habit.used_for_ns,
            number, habit.openings, habit.cache_slots ? cached : kept,
            false};
        lower_to(&descriptor.last_used_ns, RUN_NS);
        VEC_PUSH(&model.totals.descriptors, descriptor);
    }
}

static const struct {
    const char *story;
    bool leaks;
    struct habit habit;
} stories[] = {
    {"an error path skips the close", true, {300, .keeps_every = 5}},
    {"it does so only a few times", true, {300, .keeps_every = 50}},
    {"it does so twice", false, {300, .keeps_every = 150}},
    {"a few of its clients stay", false, {300, .keeps_every = 30, .used_for_ns = RUN_NS}},
    {"it keeps a small pool, and closes the rest",
     false,
     {300, .keeps_every = 1, .keeps_until = 8}},
    {"it has a small cache", false, {600, .cache_slots = 8, .are_files = true}},
    {"it never closes a file", true, {100, .keeps_every = 1, .are_files = true}},
    {"it never closes a client that has left",
     true,
     {100, .keeps_every = 1, .used_for_ns = SECOND}},
    {"more and more clients stay and talk", false, {100, .keeps_every = 1, .used_for_ns = RUN_NS}},
    {"it comes back to its files",
     false,
     {100, .keeps_every = 1, .are_files = true, .used_for_ns = SECOND}},
    {"it sets up a pool", false, {100, .keeps_every = 1, .span_ns = SECOND}},
    {"it keeps its first, and closes the rest", false, {300, .keeps_every = 1, .keeps_until = 40}},
    {"it has a cache", false, {600, .cache_slots = 40, .are_files = true}},
    {"its cache has only lately filled", false, {160, .cache_slots = 100, .are_files = true}},
};

START_TEST(descriptors_leak_if_they_pile_up_unused)
{
    open_descriptors(stories[_i].habit);
    ck_assert_msg(!strcmp(verdict(), stories[_i].leaks ? "fd-leak connect_peer" : ""), "%s: '%s'",
                  stories[_i].story, verdict());
}
END_TEST

START_TEST(a_burst_that_ends_at_the_limit_is_a_leak)
{
    open_descriptors((struct habit){100, .keeps_every = 1, .span_ns = SECOND});
    struct model_call_total *opens = model.totals.call_totals.items;
    opens->count += opens->errors = 5;
    EXPECT("fd-leak connect_peer");
    opens->traits = TRAIT_ACCEPTS; /* which fails whenever no client is waiting */
    EXPECT_HEALTH();
}
END_TEST

START_TEST(many_descriptors_of_one_file_are_a_leak_unless_they_are_in_use)
{
    open_descriptors((struct habit){100, .keeps_every = 1, .span_ns = SECOND});
    model.totals.call_totals.items->action = ACTION_OPEN;
    model.totals.call_totals.items->file_kind = FILE_STORED;
    EXPECT("fd-leak connect_peer");
    VEC_EACH (descriptor, &model.totals.descriptors)
        descriptor->last_used_ns = SECONDS(2);
    EXPECT_HEALTH();
}
END_TEST

START_TEST(one_stream_that_only_libc_points_to_is_a_leak)
{
    OPENS("read_words main", "/words", FILE_PRESUMED, .count = 1, .live = 1);
    EXPECT_HEALTH();
    add_loss("read_words main", 0, 0)->dropped_streams = 1;
    EXPECT("fd-leak read_words");
    EXPECT_SAYS(0, "1 descriptor never closed, from 1 call: /words");
}
END_TEST

START_TEST(the_buffers_of_leaked_streams_are_no_finding_of_their_own)
{
    serve();
    open_descriptors((struct habit){100, .keeps_every = 1});
    HEAP("libc.so/opendir connect_peer main", (uint64_t)32 * KB, (uint64_t)320 * KB, RISING);
    EXPECT("fd-leak connect_peer");
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("rules_io");
    tcase_add_loop_test(tests, what_a_buffer_saves_depends_on_the_kind_of_file_and_not_on_its_path,
                        0, ARRAY_SIZE(kinds));
    tcase_add_test(tests, small_io_says_what_it_would_save);
    tcase_add_test(tests, large_scattered_and_nested_calls_are_no_small_io);
    tcase_add_test(tests, waiting_for_a_core_is_no_cost_of_the_calls);
    tcase_add_test(tests, a_message_that_is_answered_travels_alone);
    tcase_add_test(tests, a_record_that_is_synced_travels_alone);
    tcase_add_loop_test(tests, only_some_kinds_of_file_can_be_kept_open, 0, ARRAY_SIZE(reopened));
    tcase_add_test(tests, a_file_that_changes_must_be_opened_again);
    tcase_add_test(tests, opens_that_fail_are_a_search);
    tcase_add_loop_test(tests, descriptors_leak_if_they_pile_up_unused, 0, ARRAY_SIZE(stories));
    tcase_add_test(tests, a_burst_that_ends_at_the_limit_is_a_leak);
    tcase_add_test(tests, many_descriptors_of_one_file_are_a_leak_unless_they_are_in_use);
    tcase_add_test(tests, one_stream_that_only_libc_points_to_is_a_leak);
    tcase_add_test(tests, the_buffers_of_leaked_streams_are_no_finding_of_their_own);
    return run_tests("rules_io", tests);
}
