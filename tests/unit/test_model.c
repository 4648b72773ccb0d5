#include "export/model/model.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"

#define BAD "\xef\xbf\xbd"

static struct model model;

static void set_up(void)
{
    model_init(&model);
    for (int i = 0; i < 3; i++)
        VEC_PUSH(&model.threads, (struct model_thread){0});
}

static void tear_down(void)
{
    model_free(&model);
}

START_TEST(equal_strings_share_an_id)
{
    string_id id = model_add_string(&model, "abc");
    const char *text = model_string(&model, id);
    for (int i = 0; i < 1000; i++)
        ck_assert_uint_eq(model_add_format(&model, "%d", i), id + 1 + i);
    ck_assert_uint_eq(model_add_text(&model, "abcd", 3), id);
    ck_assert_uint_ne(model_add_text(&model, "abcd", 2), id);
    ck_assert_ptr_eq(model_string(&model, id), text);
    ck_assert_uint_eq(model_add_string(&model, ""), 0);
    ck_assert_uint_eq(model_add_string(&model, NULL), 0);
}
END_TEST

static const struct {
    const char *input;
    size_t length;
    const char *kept;
} texts[] = {
    {"\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf", 9, "\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf"},
    {"x\0y", 3, "x" BAD "y"},
    {"\xff", 1, BAD},
    {"\xc3x", 2, BAD "x"},
    {"\xe2\x82\xac", 2, BAD BAD},             /* cut short */
    {"\xc0\xaf", 2, BAD BAD},                 /* overlong */
    {"\xed\xa0\x80", 3, BAD BAD BAD},         /* a surrogate */
    {"\xf4\x90\x80\x80", 4, BAD BAD BAD BAD}, /* past U+10FFFF */
};

START_TEST(strings_are_valid_utf8)
{
    string_id id = model_add_text(&model, texts[_i].input, texts[_i].length);
    ck_assert_str_eq(model_string(&model, id), texts[_i].kept);
}
END_TEST

START_TEST(a_long_string_is_cut_between_characters)
{
    static const char zeros[MODEL_TEXT_BYTES];
    string_id id = model_add_text(&model, zeros, sizeof zeros);
    ck_assert_uint_eq(strlen(model_string(&model, id)), MODEL_TEXT_BYTES - MODEL_TEXT_BYTES % 3);
    ck_assert_uint_eq(model_add_string(&model, model_string(&model, id)), id);
}
END_TEST

START_TEST(stacks_differ_by_frames_and_by_caller)
{
    const frame_id frames[] = {1, 2, 3};
    stack_id first = model_add_stack(&model, frames, 3, 1);
    stack_id shorter = model_add_stack(&model, frames, 2, 1);
    stack_id other_caller = model_add_stack(&model, frames, 3, 2);
    ck_assert_uint_eq(model.stacks.count, 4);
    ck_assert_uint_eq(model_add_stack(&model, frames, 3, 1), first);
    ck_assert_uint_eq(model_add_stack(&model, frames, 3, 2), other_caller);
    ck_assert_uint_eq(model.stacks.items[shorter].same_frames, shorter);
    ck_assert_uint_eq(model.stacks.items[other_caller].same_frames, first);
    ck_assert_uint_eq(model.stacks.items[other_caller].caller, 2);
}
END_TEST

START_TEST(a_frame_is_described_within_the_capacity)
{
    struct model_frame frame = {.function = model_add_string(&model, "f\xc3\xa9")};
    char text[32];
    model_describe_frame(&model, model_add_frame(&model, frame), text, sizeof text);
    ck_assert_str_eq(text, "f\xc3\xa9");
    frame.file = model_add_string(&model, "/src/a.c");
    frame.line = 7;
    frame_id id = model_add_frame(&model, frame);
    ck_assert_uint_eq(model_add_frame(&model, frame), id);
    model_describe_frame(&model, id, text, sizeof text);
    ck_assert_str_eq(text, "f\xc3\xa9 (a.c:7)");
    model_describe_frame(&model, id, text, 3);
    ck_assert_str_eq(text, "f");
}
END_TEST

/* The count arg tells the events apart. */
static void add_event(thread_id thread, uint64_t start_ns, int64_t duration_ns)
{
    struct args args = {0};
    args_set(&args, ARG_COUNT, model.events.count);
    args_set(&args, ARG_FD, 3);
    model_add_event(
        &model,
        (struct model_event){.start_ns = start_ns, .duration_ns = duration_ns, .thread = thread},
        &args);
}

static uint64_t number_of(const struct model_event *event)
{
    uint64_t number = 0;
    ck_assert(model_event_arg(&model, event, ARG_COUNT, &number));
    ck_assert(!model_event_arg(&model, event, ARG_BYTES, &number));
    return number;
}

START_TEST(parents_come_first_and_overlaps_are_trimmed)
{
    add_event(2, 1, 100);
    add_event(1, 10, DURATION_INSTANT);
    add_event(1, 10, 5);
    add_event(1, 10, 10);
    add_event(1, 16, 9);
    add_event(1, 17, DURATION_UNFINISHED);
    add_event(1, 20, 50);
    add_event(1, 20, DURATION_UNFINISHED);
    model_sort_events(&model);
    const int64_t expected[][2] = {{3, 10}, {2, 5},  {1, DURATION_INSTANT},
                                   {4, 4},  {5, 3},  {7, DURATION_UNFINISHED},
                                   {6, 50}, {0, 100}};
    ck_assert_uint_eq(model.events.count, ARRAY_SIZE(expected));
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        ck_assert_uint_eq(number_of(&model.events.items[i]), expected[i][0]);
        ck_assert_int_eq(model.events.items[i].duration_ns, expected[i][1]);
    }
}
END_TEST

START_TEST(random_events_end_up_in_order_and_nested)
{
    enum { EVENTS = 500 };
    unsigned seed = _i;
    for (int i = 0; i < EVENTS; i++)
        add_event(1 + rand_r(&seed) % 3, rand_r(&seed) % 300, rand_r(&seed) % 40 - 2);
    model_sort_events(&model);

    bool seen[EVENTS] = {0}, ordered = true, nested = true;
    const struct model_event *end = model.events.items + EVENTS;
    for (const struct model_event *a = model.events.items; a < end; a++) {
        ck_assert(!seen[number_of(a)]);
        seen[number_of(a)] = true;
        for (const struct model_event *b = a + 1; b < end; b++) {
            ordered &= a->thread != b->thread ? a->thread < b->thread : a->start_ns <= b->start_ns;
            if (a->thread == b->thread && b->start_ns < model_event_end_ns(a))
                nested &= model_event_end_ns(b) <= model_event_end_ns(a);
        }
    }
    ck_assert(ordered);
    ck_assert(nested);
}
END_TEST

START_TEST(simultaneous_instants_keep_their_order)
{
    for (int i = 0; i < 100; i++)
        add_event(1, 1 - i % 2, DURATION_INSTANT);
    model_sort_events(&model);
    for (int i = 0; i < 100; i++)
        ck_assert_uint_eq(number_of(&model.events.items[i]), i < 50 ? 2 * i + 1 : 2 * (i - 50));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("model");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, equal_strings_share_an_id);
    tcase_add_loop_test(tests, strings_are_valid_utf8, 0, ARRAY_SIZE(texts));
    tcase_add_test(tests, a_long_string_is_cut_between_characters);
    tcase_add_test(tests, stacks_differ_by_frames_and_by_caller);
    tcase_add_test(tests, a_frame_is_described_within_the_capacity);
    tcase_add_test(tests, parents_come_first_and_overlaps_are_trimmed);
    tcase_add_loop_test(tests, random_events_end_up_in_order_and_nested, 0, 8);
    tcase_add_test(tests, simultaneous_instants_keep_their_order);
    return run_tests("model", tests);
}
