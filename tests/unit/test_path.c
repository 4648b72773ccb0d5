/* Critical paths in the model: their size, their parts, and the walk over the timeline. */
#include "export/analysis/path/parts.h"
#include "export/model/path_walk.h"
#include "preload/format/path.h"
#include "tests/model/builder.h"

static thread_id loop, helper;

static void add_threads(void)
{
    loop = add_thread();
    helper = add_thread();
    process()->timeline_pid = model.threads.items[loop].tid;
    model.run.has_wakers = true;
}

/* The times are in seconds. `waker` may be 0. */
static void add_wait(thread_id thread, const char *name, const char *stack, double from, double to,
                     thread_id waker)
{
    struct args args = {0};
    bool is_lock = !strcmp(name, "lock");
    if (waker)
        args_set(&args, is_lock ? ARG_HOLDER : ARG_WOKEN_BY, model.threads.items[waker].tid);
    model_add_event(&model,
                    (struct model_event){.start_ns = SECONDS(from),
                                         .duration_ns = (int64_t)(SECONDS(to) - SECONDS(from)),
                                         .thread = thread,
                                         .name = text(name),
                                         .stack = at(stack),
                                         .category = is_lock ? CATEGORY_LOCK : CATEGORY_WAIT},
                    &args);
}

/* Each part's function, or else its kind, and its whole seconds. */
static const char *parts_of(struct path path)
{
    static char *line;
    struct program program;
    program_init(&program, &model);
    struct path_parts parts = path_parts_of(&program, path, NULL);
    line = reconcat(line, "", NULL);
    VEC_EACH (part, &parts.list)
        if (part->ns >= SECOND / 2)
            line = reconcat(line, line, *line ? "; " : "",
                            part->call ? frame_name(&model, part->frame)
                                       : path_part_kind_names[part->kind],
                            " ", COUNT((part->ns + SECOND / 2) / SECOND), NULL);
    VEC_FREE(&parts.list);
    program_free(&program);
    return line;
}

static const char *walk(double from, double to)
{
    model_sort_events(&model);
    path_walk_stalls(&model, &(struct stalled_turn){loop, SECONDS(from), SECONDS(to)}, 1);
    return parts_of(path_of_stall(&model, 1, SECONDS(from)));
}

START_TEST(a_waker_keeps_its_tid_and_most_of_its_delay)
{
    for (uint64_t ticks = 0; ticks < UINT64_MAX / 4; ticks += ticks / 3 + 1) {
        uint32_t waker = waker_make((1 << 22) - 1, ticks);
        ck_assert_int_eq(waker_tid(waker), (1 << 22) - 1);
        ck_assert_uint_le(waker_delay_ticks(waker), ticks);
        ck_assert_uint_ge(waker_delay_ticks(waker), ticks - ticks / 16);
    }
}
END_TEST

START_TEST(a_path_of_many_segments_keeps_its_shares_in_few)
{
    enum { ROUNDS = 99991 };
    add_threads();
    struct path_builder builder = {{1, LEADS_TO_ROOTS_END, .since_ns = 0}, .reached_ns = RUN_NS};
    struct model_segment fetch = {.process = 1,
                                  .thread = helper,
                                  .kind = SEGMENT_ASLEEP,
                                  .call = text("usleep"),
                                  .stack = at("fetch main")};
    struct model_segment store = fetch;
    store.stack = at("store main:2");
    for (uint64_t round = ROUNDS; round-- > 0;) {
        store.start_ns = RUN_NS * round / ROUNDS;
        fetch.start_ns = store.start_ns + RUN_NS / ROUNDS / 5;
        path_extend(&builder, fetch);
        path_extend(&builder, store);
    }
    path_finish(&builder, &model);
    struct path path = path_to_end(&model, 0);
    ck_assert_uint_le(path.count, ROOT_PATH_SEGMENTS + 1);
    ck_assert_uint_eq(path_length_ns(path), RUN_NS);
    ck_assert_str_eq(parts_of(path), "fetch 8; store 2");
    paths_cut(&model, 0, SECONDS(5));
    ck_assert_uint_eq(path_length_ns(path_to_end(&model, 0)), SECONDS(5));
}
END_TEST

START_TEST(a_walk_goes_on_with_the_waker)
{
    add_threads();
    add_wait(loop, "usleep", "rest main", 1, 3, 0);
    add_wait(loop, "read", "ask main:2", 3, 7, helper);
    add_wait(helper, "usleep", "reload serve", 2, 7, 0);
    ck_assert_str_eq(walk(1, 7), "reload 5; computing 1");
}
END_TEST

START_TEST(a_holder_counts_only_during_the_wait_for_its_lock)
{
    add_threads();
    add_wait(loop, "usleep", "rest main", 1, 3, 0);
    add_wait(loop, "lock", "ask main:2", 3, 7, helper);
    add_wait(helper, "usleep", "reload serve", 1, 7, 0);
    ck_assert_str_eq(walk(1, 7), "reload 4; rest 2");
}
END_TEST

START_TEST(time_that_the_ring_has_lost_is_not_called_computing)
{
    add_threads();
    struct args args = {0};
    args_set(&args, ARG_COUNT, 1000);
    model_add_event(&model,
                    (struct model_event){SECONDS(5), DURATION_INSTANT, loop, text("events lost"),
                                         .category = CATEGORY_LIBTRACE},
                    &args);
    ck_assert_str_eq(walk(1, 7), "unknown 4; computing 2");
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("path");
    tcase_add_test(tests, a_waker_keeps_its_tid_and_most_of_its_delay);
    tcase_add_test(tests, a_path_of_many_segments_keeps_its_shares_in_few);
    tcase_add_test(tests, a_walk_goes_on_with_the_waker);
    tcase_add_test(tests, a_holder_counts_only_during_the_wait_for_its_lock);
    tcase_add_test(tests, time_that_the_ring_has_lost_is_not_called_computing);
    return run_tests("path", tests);
}
