/* What follows from the tables' descriptions. */
#include "export/model/version_1.h"
#include "export/trace/codec.h"
#include "tests/check_main.h"
#include "tests/model/sample_model.h"

static struct model model;

static void set_up(void)
{
    model_init(&model);
    sample_model_build(&model);
    sample_model_annotate(&model);
}

static void tear_down(void)
{
    model_free(&model);
}

static size_t count_leaves(const ProtobufCMessageDescriptor *message)
{
    size_t count = 0;
    for (const ProtobufCFieldDescriptor *field = message->fields;
         field < message->fields + message->n_fields; field++)
        count += field->type == PROTOBUF_C_TYPE_MESSAGE ? count_leaves(field->descriptor) : 1;
    return count;
}

START_TEST(a_description_has_all_that_its_message_has)
{
    bool is_total = _i >= MODEL_TABLES;
    const struct model_table *table =
        is_total ? &totals_tables[_i - MODEL_TABLES] : &model_tables[_i];
    struct codec codec;
    codec_init(&codec, table->name, table->fields);
    ck_assert_msg((codec.part != NULL) == is_total, "%s: only a total has a capture", table->name);
    size_t described = 0;
    while (table->fields[described].name)
        described++;
    ck_assert_msg(described + is_total == count_leaves(codec.table->descriptor), "%s", table->name);
}
END_TEST

START_TEST(rows_with_equal_keys_are_added_by_role)
{
    size_t count = model.totals.call_totals.count;
    struct model_call_total first = model.totals.call_totals.items[0], row = first;
    row.threads = 3;
    row.traits = TRAIT_REMOVES;
    row.first_ns--;
    row.last_ns--;
    const struct model_call_total *sum = TOTALS_ADD(&model.totals, call_totals, &row);
    ck_assert_ptr_eq(sum, model.totals.call_totals.items);
    ck_assert(sum->count == 2 * first.count && sum->threads == 3 && sum->traits == TRAIT_REMOVES);
    ck_assert(sum->first_ns == row.first_ns && sum->last_ns == first.last_ns);
    row.holder_context = 1;
    TOTALS_ADD(&model.totals, call_totals, &row);
    ck_assert_uint_eq(model.totals.call_totals.count, count + 1);
}
END_TEST

START_TEST(a_remapping_filters_shifts_and_merges)
{
    uint64_t last_ns = model.totals.call_totals.items[0].last_ns;
    totals_remap(&model.totals, &(struct remapping){.ids[IS_PROCESS] = (uint32_t[]){0, 2, 0},
                                                    .ids[IS_STACK] = (uint32_t[]){0, 1, 1, 1, 1},
                                                    .shift_ns = 5});
    ck_assert_uint_eq(model.totals.heap_sites.count, 1);
    const struct model_heap_site *site = model.totals.heap_sites.items;
    ck_assert(site->process == 2 && site->at_end.allocated_bytes == 1500 && site->estimated);
    ck_assert_uint_eq(site->history[HISTORY_POINTS - 1], 100);
    ck_assert_uint_eq(model.totals.call_totals.count, 6);
    ck_assert_uint_eq(model.totals.call_totals.items[0].last_ns, last_ns + 5);
}
END_TEST

START_TEST(the_first_releases_names_give_traits_and_kinds)
{
    model.totals.call_totals.items[0].name = model_add_string(&model, "renameat2");
    model.captures.items->totals.call_totals.items[0].name = model_add_string(&model, "accept4");
    model.blocked.items->name = model_add_string(&model, "pthread_cond_wait");
    model.run.settings = model_add_string(&model, "LIBTRACE_SAMPLE_INTERVAL=512\n");
    VEC_EACH (counter, &model.counters)
        counter->kind = COUNTER_OTHER;
    VEC_LAST(&model.counters)->name =
        model_add_string(&model, "Open files"); /* the program's own */
    version_1_complete(&model);
    ck_assert_uint_eq(model.totals.call_totals.items[0].traits, TRAIT_REMOVES);
    ck_assert_uint_eq(model.captures.items->totals.call_totals.items[0].traits, TRAIT_ACCEPTS);
    ck_assert_uint_eq(model.blocked.items->traits, TRAIT_AWAITS_SIGNAL);
    ck_assert_uint_eq(traits_of_version_1_call("pthread_mutex_clocklock"), TRAIT_TIMED);
    ck_assert_uint_eq(model.counters.items[0].kind, COUNTER_HEAP);
    ck_assert_uint_eq(VEC_LAST(&model.counters)->kind, COUNTER_OTHER);
    ck_assert_uint_eq(model.run.sample_interval_bytes, 512);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("totals");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_description_has_all_that_its_message_has, 0,
                        MODEL_TABLES + TOTALS_TABLES);
    tcase_add_test(tests, rows_with_equal_keys_are_added_by_role);
    tcase_add_test(tests, a_remapping_filters_shifts_and_merges);
    tcase_add_test(tests, the_first_releases_names_give_traits_and_kinds);
    return run_tests("totals", tests);
}
