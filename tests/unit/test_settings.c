#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/format/category.h"
#include "preload/format/output_name.h"
#include "preload/format/settings.h"
#include "tests/check_main.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define FIELD(name) offsetof(struct settings, name)
#define LOAD(...) load((char *const[]){__VA_ARGS__, NULL})

static int complaints;
static char complaint[1024];

static void note_complaint(const char *message)
{
    complaints++;
    snprintf(complaint, sizeof complaint, "%s", message);
}

static struct settings load(char *const *environment)
{
    struct settings settings;
    complaints = 0;
    settings_load(&settings, environment, note_complaint);
    return settings;
}

static int64_t number_at(const struct settings *settings, size_t offset)
{
    int64_t number;
    memcpy(&number, (const char *)settings + offset, sizeof number);
    return number;
}

START_TEST(defaults_are_the_documented_ones)
{
    struct settings settings = load(NULL);
    ck_assert_str_eq(settings.output, "libtrace-%e-%p.pftrace");
    ck_assert_str_eq(settings.recording_dir, "/tmp");
    ck_assert_int_eq(settings.min_heap_bytes, 4096);
    ck_assert_int_eq(settings.sample_interval_bytes, 32768);
    ck_assert_int_eq(settings.min_wait_ns, 1000);
    ck_assert_int_eq(settings.stack_depth, 64);
    ck_assert_int_eq(settings.buffer_bytes, 32 << 20);
    ck_assert_int_eq(settings.categories, (1 << CATEGORY_COUNT) - 1);
    ck_assert_int_eq(settings.unwinder, UNWINDER_FAST);
    ck_assert_int_eq(settings.rank, -1);
    ck_assert(!settings.capture_bytes && !settings.paused && !settings.quiet);
    ck_assert_int_eq(settings.time_offset_ns, 0);
}
END_TEST

START_TEST(each_default_parses)
{
    struct settings settings;
    const struct setting_spec *spec = &setting_specs[_i];
    ck_assert(spec->accepts && spec->help);
    ck_assert_msg(!spec->fallback || settings_set(&settings, spec, spec->fallback), "%s",
                  spec->name);
}
END_TEST

static const struct {
    char *entry;
    size_t offset;
    int64_t value;
} good[] = {
    {"LIBTRACE_MIN_HEAP_SIZE=0", FIELD(min_heap_bytes), 0},
    {"LIBTRACE_MIN_HEAP_SIZE=8k", FIELD(min_heap_bytes), 8192},
    {"LIBTRACE_MIN_HEAP_SIZE=8KB", FIELD(min_heap_bytes), 8192},
    {"LIBTRACE_MIN_HEAP_SIZE= 8 KiB\t", FIELD(min_heap_bytes), 8192},
    {"LIBTRACE_MIN_HEAP_SIZE=1.5M", FIELD(min_heap_bytes), 1572864},
    {"LIBTRACE_MIN_HEAP_SIZE=", FIELD(min_heap_bytes), 4096},
    {"LIBTRACE_MIN_HEAP_SIZE=  ", FIELD(min_heap_bytes), 4096},
    {"LIBTRACE_BUFFER_SIZE=5g", FIELD(buffer_bytes), 5368709120},
    {"LIBTRACE_MIN_WAIT_TIME=7", FIELD(min_wait_ns), 7000},
    {"LIBTRACE_MIN_WAIT_TIME=500ns", FIELD(min_wait_ns), 500},
    {"LIBTRACE_MIN_WAIT_TIME=10 US", FIELD(min_wait_ns), 10000},
    {"LIBTRACE_MIN_WAIT_TIME=10\u00b5s", FIELD(min_wait_ns), 10000},
    {"LIBTRACE_MIN_WAIT_TIME=10\u03bcs", FIELD(min_wait_ns), 10000},
    {"LIBTRACE_MIN_WAIT_TIME=.25s", FIELD(min_wait_ns), 250000000},
    {"LIBTRACE_SNAPSHOT_EVERY=1.5m", FIELD(snapshot_every_ns), 90000000000},
    {"LIBTRACE_SNAPSHOT_EVERY=2H", FIELD(snapshot_every_ns), 7200000000000},
    {"LIBTRACE_SNAPSHOT_AT=2G", FIELD(snapshot_at), 2147483648},
    {"LIBTRACE_SNAPSHOT_AT=90 %", FIELD(snapshot_at), -90},
    {"LIBTRACE_TIME_OFFSET=-1.5ms", FIELD(time_offset_ns), -1500000},
    {"LIBTRACE_TIME_OFFSET=+2s", FIELD(time_offset_ns), 2000000000},
    {"LIBTRACE_CAPTURE_IO_SIZE=4k", FIELD(capture_bytes), 4096},
    {"LIBTRACE_STACK_DEPTH=256", FIELD(stack_depth), 256},
    {"LIBTRACE_QUIET=Yes", FIELD(quiet), 1},
    {"LIBTRACE_QUIET=TRUE", FIELD(quiet), 1},
    {"LIBTRACE_PAUSED=on", FIELD(paused), 1},
    {"LIBTRACE_PAUSED=off", FIELD(paused), 0},
    {"LIBTRACE_UNWINDER=LibUnwind", FIELD(unwinder), UNWINDER_LIBUNWIND},
    {"LIBTRACE_EVENTS=IO, lock,", FIELD(categories), 1 << CATEGORY_IO | 1 << CATEGORY_LOCK},
    {"LIBTRACE_RECORDING=/tmp/x", FIELD(quiet), 0},
    {"LIBTRACE_UNKNOWN=", FIELD(quiet), 0},
    {"SLURM_PROCID=3", FIELD(rank), 3},
    {"PMI_RANK=none", FIELD(rank), -1},
};

START_TEST(a_good_value_applies)
{
    struct settings settings = LOAD(good[_i].entry);
    ck_assert_msg(!complaints, "%s", complaint);
    ck_assert_int_eq(number_at(&settings, good[_i].offset), good[_i].value);
}
END_TEST

static char *const bad[] = {
    "LIBTRACE_MIN_HEAP_SIZE=lots",
    "LIBTRACE_MIN_HEAP_SIZE=-1",
    "LIBTRACE_MIN_HEAP_SIZE=1.5",
    "LIBTRACE_MIN_HEAP_SIZE=4kk",
    "LIBTRACE_MIN_HEAP_SIZE=k",
    "LIBTRACE_MIN_HEAP_SIZE=1.2.3k",
    "LIBTRACE_MIN_HEAP_SIZE=9223372036854775808",
    "LIBTRACE_MIN_HEAP_SIZE=999999999999999999999999T",
    "LIBTRACE_MIN_WAIT_TIME=1d",
    "LIBTRACE_SNAPSHOT_EVERY=60",
    "LIBTRACE_SNAPSHOT_EVERY=999ms",
    "LIBTRACE_SNAPSHOT_AT=0",
    "LIBTRACE_SNAPSHOT_AT=-90",
    "LIBTRACE_SNAPSHOT_AT=%",
    "LIBTRACE_SNAPSHOT_AT=0%",
    "LIBTRACE_SNAPSHOT_AT=-5%",
    "LIBTRACE_SNAPSHOT_AT=100%",
    "LIBTRACE_SNAPSHOT_AT=1k%",
    "LIBTRACE_MIN_WAIT_TIME=-1us",
    "LIBTRACE_CAPTURE_IO_SIZE=4097",
    "LIBTRACE_STACK_DEPTH=257",
    "LIBTRACE_BUFFER_SIZE=0",
    "LIBTRACE_QUIET=2",
    "LIBTRACE_EVENTS=io,disk",
    "LIBTRACE_EVENTS=,",
    "LIBTRACE_UNWINDER=slow",
    "LIBTRACE_OUTPUT=trace-%z",
    "LIBTRACE_OUTPUT=trace-%",
    "LIBTRACE_OUTPUT=%q{HOME",
    "LIBTRACE_MIN_HEAP=1",
};

START_TEST(a_bad_value_is_named_once_and_changes_nothing)
{
    struct settings defaults = load(NULL), settings = LOAD(bad[_i]);
    ck_assert_int_eq(complaints, 1);
    ck_assert_ptr_nonnull(strstr(complaint, bad[_i]));
    ck_assert_mem_eq(&settings, &defaults, sizeof settings);
}
END_TEST

START_TEST(a_complaint_is_one_short_line)
{
    char entry[2 * SETTING_TEXT_BYTES];
    snprintf(entry, sizeof entry, "LIBTRACE_OUTPUT=a\n\033%0*d", SETTING_TEXT_BYTES, 0);
    LOAD(entry);
    ck_assert_int_eq(complaints, 1);
    ck_assert_ptr_null(strpbrk(complaint, "\n\033"));
    ck_assert_uint_lt(strlen(complaint), 200);
}
END_TEST

START_TEST(our_variables_beat_borrowed_ones)
{
    struct settings borrowed = LOAD("TMPDIR=/a", "OMPI_COMM_WORLD_RANK=2", "SLURM_PROCID=5");
    ck_assert_str_eq(borrowed.recording_dir, "/a");
    ck_assert_int_eq(borrowed.rank, 2);
    struct settings ours =
        LOAD("LIBTRACE_RECORDING_DIR=/b", "LIBTRACE_RANK=9", "TMPDIR=/a", "PMI_RANK=2");
    ck_assert_str_eq(ours.recording_dir, "/b");
    ck_assert_int_eq(ours.rank, 9);
}
END_TEST

static const struct {
    const char *pattern;
    int64_t unix_seconds;
    const char *name;
} names[] = {
    {DEFAULT_OUTPUT, 0, "libtrace-app-41.pftrace"}, {"%h/%r-100%%p", 0, "node/0-100%p"},
    {"%q{JOB}.%q{JO}.%q{UNSET}", 0, "17.."},        {"%t", 0, "19700101-000000"},
    {"%t", 1709251199, "20240229-235959"},          {"%t", 4107542400, "21000301-000000"},
};

START_TEST(the_output_name_expands)
{
    char buffer[64];
    struct text name = text_in(buffer, sizeof buffer);
    struct output_facts facts = {.program = "app",
                                 .host = "node",
                                 .pid = 41,
                                 .rank = -1,
                                 .unix_seconds = names[_i].unix_seconds,
                                 .environment = (char *const[]){"JOB=17", NULL}};
    ck_assert(output_pattern_valid(names[_i].pattern));
    output_pattern_expand(names[_i].pattern, &facts, &name);
    ck_assert_str_eq(buffer, names[_i].name);
    ck_assert(!name.cut);
}
END_TEST

START_TEST(text_that_does_not_fit_is_cut_and_marked)
{
    char buffer[6];
    struct text text = text_in(buffer, sizeof buffer);
    text_add_number(&text, 0xab, 16, 4);
    ck_assert(!text.cut);
    TEXT_ADD(&text, "c", "d");
    ck_assert_str_eq(buffer, "00abc");
    ck_assert(text.cut);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("settings");
    tcase_add_test(tests, defaults_are_the_documented_ones);
    tcase_add_loop_test(tests, each_default_parses, 0, (int)setting_count);
    tcase_add_loop_test(tests, a_good_value_applies, 0, COUNT(good));
    tcase_add_loop_test(tests, a_bad_value_is_named_once_and_changes_nothing, 0, COUNT(bad));
    tcase_add_test(tests, a_complaint_is_one_short_line);
    tcase_add_test(tests, our_variables_beat_borrowed_ones);
    tcase_add_loop_test(tests, the_output_name_expands, 0, COUNT(names));
    tcase_add_test(tests, text_that_does_not_fit_is_cut_and_marked);
    return run_tests("settings", tests);
}
