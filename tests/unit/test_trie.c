/* The recording's map gives each key one place, whichever thread asks. */
#include "preload/base/cache.h"
#include "preload/recording/trie.h"
#include "tests/check_main.h"
#include "tests/recorder/support.h"

enum { KEYS = 20000 };

static _Atomic ref root;

static void count_keys(int racer)
{
    (void)racer;
    for (uint64_t i = 0; i < KEYS; i++)
        ++*trie_add(&root, key_mix(0, i));
}

START_TEST(racing_threads_find_the_same_places)
{
    start_recording(1);
    race(count_keys);
    for (uint64_t i = 0; i < KEYS; i++) {
        ck_assert_uint_eq(*trie_find(&root, key_mix(0, i)), RACING_THREADS);
        ck_assert_ptr_null(trie_find(&root, key_mix(0, KEYS + i)));
    }
}
END_TEST

START_TEST(a_full_recording_keeps_the_keys_that_it_has)
{
    start_recording(1);
    *trie_add(&root, 1) = 7;
    leave_room_for(0);
    ck_assert_ptr_null(trie_add(&root, 2));
    ck_assert_uint_eq(*trie_add(&root, 1), 7);
}
END_TEST

START_TEST(a_scribbled_loop_ends)
{
    start_recording(1);
    ck_assert(trie_add(&root, 1));
    for (ref *child = recording_at(root), *end = child + 4; child < end; child++)
        *child = root;
    ck_assert_ptr_null(trie_add(&root, 2));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("trie");
    tcase_add_test(tests, racing_threads_find_the_same_places);
    tcase_add_test(tests, a_full_recording_keeps_the_keys_that_it_has);
    tcase_add_test(tests, a_scribbled_loop_ends);
    return run_tests("trie", tests);
}
