/* The recording's names: one ref for each text, whoever asks. */
#include <string.h>

#include "preload/recording/names.h"
#include "preload/recording/shortcuts.h"
#include "tests/check_main.h"
#include "tests/recorder/random.h"
#include "tests/recorder/support.h"

/* More than there are buckets, and more text than one segment holds. */
enum { TEXTS = 2 * NAME_BUCKETS, LONGEST = 600 };

/* Texts differ by their number, and have any bytes after it. */
static size_t make_text(uint32_t number, char *text)
{
    uint64_t random = number;
    size_t length = sizeof number + random_below(&random, LONGEST - sizeof number);
    memset(text, (int)random_below(&random, 256), length);
    memcpy(text, &number, sizeof number);
    return length;
}

static ref refs[RACING_THREADS][TEXTS];

static void intern_all(int thread)
{
    char text[LONGEST];
    for (uint32_t i = 0; i < TEXTS; i++)
        refs[thread][i] = name_intern(text, make_text(i, text));
}

START_TEST(racing_threads_get_the_same_ref_and_read_the_same_text)
{
    start_recording(1);
    if (_i) { /* as in a new child */
        recording_stock_up();
        shortcuts_start_process();
    }
    race(intern_all);
    ck_assert_int_eq(recording.header->shortcuts != 0, _i);
    ck_assert_uint_gt(recording.header->used_bytes, SEGMENT_BYTES);
    for (int thread = 1; thread < RACING_THREADS; thread++)
        ck_assert(memcmp(refs[0], refs[thread], sizeof *refs) == 0);
    for (uint32_t i = 0; i < TEXTS; i++) {
        char text[LONGEST];
        size_t length;
        const char *stored = name_text(refs[0][i], &length);
        if (!stored || length != make_text(i, text) || memcmp(stored, text, length) != 0)
            ck_abort_msg("text %u came back changed", i);
    }
}
END_TEST

START_TEST(a_full_table_still_finds_old_names_and_counts_the_new)
{
    start_recording(1);
    ref old = name_intern_string("old");
    if (_i)
        leave_room_for(0);
    else
        recording.header->name_count = MAX_NAMES;
    ck_assert_uint_eq(name_intern_string("new"), REF_OTHER);
    ck_assert_uint_eq(name_intern_string("old"), old);
    ck_assert_uint_eq(recording.header->lost_names, 1);
    ck_assert_ptr_null(name_text(REF_OTHER, &(size_t){0}));
}
END_TEST

START_TEST(a_scribbled_record_neither_hangs_nor_loses_the_name)
{
    start_recording(1);
    ref first = name_intern_string("name");
    struct recorded_name *record = recording_at(first);
    record->length = UINT32_MAX;
    record->next = _i ? first : UINT32_MAX;
    size_t length;
    ck_assert_ptr_null(name_text(first, &length));
    ck_assert_str_eq(name_text(name_intern_string("name"), &length), "name");
}
END_TEST

START_TEST(hooks_that_record_the_same_call_share_its_number)
{
    start_recording(1);
    uint16_t number = call_type_number(CALL_TYPE("flock", IO, OTHER));
    ck_assert_str_eq(recording.header->calls[number - 1].name, "flock");
    ck_assert_uint_eq(call_type_number(CALL_TYPE("flock", IO, OTHER)), number);
    ck_assert_uint_ne(call_type_number(CALL_TYPE("flock", LOCK, OTHER)), number);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("names");
    tcase_add_loop_test(tests, racing_threads_get_the_same_ref_and_read_the_same_text, 0, 2);
    tcase_add_loop_test(tests, a_full_table_still_finds_old_names_and_counts_the_new, 0, 2);
    tcase_add_loop_test(tests, a_scribbled_record_neither_hangs_nor_loses_the_name, 0, 2);
    tcase_add_test(tests, hooks_that_record_the_same_call_share_its_number);
    return run_tests("names", tests);
}
