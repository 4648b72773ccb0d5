/* A packed timeline must read exactly as a plain one does. */
#include "export/model/timeline.h"

#include "tests/check_main.h"

enum { EVENTS = 30000, THREADS = 5 };

static uint64_t any_number(unsigned *seed)
{
    uint64_t number = (uint64_t)rand_r(seed) << 33 ^ (uint64_t)rand_r(seed) << 2 ^ rand_r(seed);
    return number >> rand_r(seed) % 64;
}

/* With a short span, many events start together and overlap. */
static void fill(struct model *model, bool packs, unsigned seed, uint64_t span_ns)
{
    model_init(model);
    model->packs_events = packs;
    for (int i = 0; i < THREADS; i++)
        VEC_PUSH(&model->threads, (struct model_thread){.tid = i + 1});
    for (int i = 0; i < EVENTS; i++) {
        struct args args = {0};
        args_set(&args, ARG_COUNT, i);
        for (int left = rand_r(&seed) % 4; left; left--) {
            enum arg arg = rand_r(&seed) % ARG_KINDS;
            args_set(&args, arg, any_number(&seed));
        }
        struct model_event event = {.start_ns = any_number(&seed) % span_ns};
        event.duration_ns = rand_r(&seed) % 40 + DURATION_INSTANT;
        event.thread = 1 + rand_r(&seed) % THREADS;
        event.name = rand_r(&seed) % 3;
        event.stack = (stack_id)any_number(&seed);
        event.category = rand_r(&seed) % 2;
        model_add_event(model, event, &args);
    }
    model_sort_events(model);
}

static bool are_equal(const struct timeline *left, const struct timeline *right)
{
    const struct model_event *a = &left->event, *b = &right->event;
    bool equal = a->start_ns == b->start_ns && a->duration_ns == b->duration_ns &&
                 a->thread == b->thread && a->name == b->name && a->stack == b->stack &&
                 a->category == b->category && a->arg_mask == b->arg_mask &&
                 left->args->present == right->args->present;
    for (int arg = 0; arg < ARG_KINDS; arg++)
        equal &= !(a->arg_mask >> arg & 1) || left->args->values[arg] == right->args->values[arg];
    return equal;
}

/* Frees both models. */
static void assert_same_timeline(struct model *plain, struct model *packed)
{
    ck_assert(plain->events.count && !plain->batches.count);
    ck_assert(!packed->events.count && packed->batches.count > 2);
    struct timeline left, right;
    timeline_open(&left, plain);
    timeline_open(&right, packed);
    size_t equal = 0;
    while (timeline_next(&left) && timeline_next(&right) && are_equal(&left, &right))
        equal++;
    ck_assert_uint_eq(equal, plain->events.count);
    ck_assert(!timeline_next(&right));
    timeline_close(&left);
    timeline_close(&right);

    uint64_t first_ns[2][THREADS + 1];
    memset(first_ns, 0xff, sizeof first_ns);
    timeline_lower_to_first_events(plain, first_ns[0]);
    timeline_lower_to_first_events(packed, first_ns[1]);
    ck_assert_mem_eq(first_ns[0], first_ns[1], sizeof *first_ns);
    model_free(plain);
    model_free(packed);
}

static const uint64_t spans_ns[] = {100, 100000, INT64_MAX};

START_TEST(packing_changes_no_event_and_no_order)
{
    struct model plain, packed;
    fill(&plain, false, _i, spans_ns[_i]);
    fill(&packed, true, _i, spans_ns[_i]);
    assert_same_timeline(&plain, &packed);
}
END_TEST

START_TEST(packed_events_follow_their_threads_through_a_fold)
{
    static const thread_id threads[THREADS + 1] = {0, 0, 1, 0, 2, 3};
    struct model plain, packed;
    fill(&plain, false, 1, spans_ns[1]);
    fill(&packed, true, 1, spans_ns[1]);
    model_renumber_event_threads(&plain, threads);
    model_renumber_event_threads(&packed, threads);
    ck_assert_uint_lt(plain.events.count, EVENTS);
    assert_same_timeline(&plain, &packed);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("timeline");
    tcase_add_loop_test(tests, packing_changes_no_event_and_no_order, 0,
                        sizeof spans_ns / sizeof *spans_ns);
    tcase_add_test(tests, packed_events_follow_their_threads_through_a_fold);
    return run_tests("timeline", tests);
}
