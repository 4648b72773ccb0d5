/* The rules that findings are made of: names, blame and shapes. */
#include "export/analysis/blame/blame.h"
#include "export/analysis/findings.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"

static const struct {
    const char *function;
    enum name_class class;
} names[] = {
    {"xmalloc", NAME_ALLOCATOR},
    {"g_malloc0", NAME_ALLOCATOR},
    {"ruby_xmalloc2", NAME_ALLOCATOR},
    {"sqlite3Malloc", NAME_ALLOCATOR},
    {"Node::operator new", NAME_ALLOCATOR},
    {"zcalloc_usable", NAME_ALLOCATOR},
    {"ztrymalloc_usable_internal", NAME_ALLOCATOR},
    {"table_usable", NAME_OTHER},
    {"report_malloc_stats", NAME_OTHER},
    {"malloc_stats", NAME_OTHER},
    {"log_failed_realloc", NAME_OTHER},
    {"buf_append", NAME_OTHER},
    {"write_all", NAME_OTHER},
    {"table_wrlock", NAME_LOCK},
    {"lock_table", NAME_LOCK},
    {"flush_under_lock", NAME_OTHER},
    {"next_block", NAME_OTHER},
    {"shop::Order::Order", NAME_CONSTRUCTOR},
    {"shop::BackOrder::Order", NAME_OTHER},
    {"::", NAME_OTHER},
    {"", NAME_OTHER},
};

START_TEST(names_are_classified)
{
    ck_assert_msg(name_classify(names[_i].function) == names[_i].class, "%s", names[_i].function);
}
END_TEST

/* Functions from the innermost; "std:" marks the runtime's, and "lib:" those of a library
 * without source lines. */
static stack_id add_stack(struct model *model, const char *functions)
{
    frame_id frames[16];
    size_t depth = 0;
    char *copy = xstrdup(functions), *rest = copy;
    for (char *name; (name = strsep(&rest, " "));) {
        bool in_library = strncmp(name, "lib:", 4) == 0;
        const char *path = in_library ? "/opt/libdb.so.1" : "/usr/bin/app";
        frames[depth++] = model_add_frame(
            model, (struct model_frame){
                       .module = model_add_module(
                           model, (struct model_module){.path = model_add_string(model, path),
                                                        .is_library = in_library}),
                       .function = model_add_string(model, name),
                       .line = !in_library,
                       .flags = strncmp(name, "std:", 4) == 0 ? FRAME_RUNTIME : 0});
    }
    free(copy);
    return model_add_stack(model, frames, depth, 0);
}

static const struct trial {
    const char *culprit;
    struct {
        const char *stack;
        double weight, volume, kept;
    } suspects[4];
} trials[] = {
    {"leak", {{"std:new std:grow leak main", 10, 10, 10}}},
    {"leak", {{"xmalloc xstrdup leak serve main", 10, 10, 10}}},
    {"leak", {{"take_chunk xmalloc leak main", 10, 10, 10}}},
    {"buf_append", {{"buf_append serve main", 10, 10, 10}}},
    {"query", {{"lib:alloc lib:prepare query main", 10, 10, 10}}},
    /* The fault depends on the caller, however many layers away that is. */
    {"leak", {{"one leak main", 10, 10, 10}, {"one tidy main", 0, 99, 0}}},
    {"leak", {{"one two three leak main", 10, 10, 10}, {"one two three tidy main", 0, 99, 0}}},
    /* It does not. */
    {"leak", {{"leak left main", 10, 10, 10}, {"leak right main", 9, 9, 9}}},
    {"cache", {{"cache serve main", 10, 10, 10}, {"cache warm_up main", 0, 10, 10}}},
    {"leak", {{"leak main", 10, 10, 10}, {"leak self_test main", 0, 10, 0}}},
    /* A caller that has done too little to be cleared, given the noise of sampling. */
    {"leak", {{"leak left main", 10, 1000, 10}, {"leak right main", 0, 50, 0}}},
    {"list_add",
     {{"list_add a", 5, 5, 5},
      {"list_add b", 5, 5, 5},
      {"list_add c", 5, 5, 5},
      {"list_add d", 5, 5, 5}}},
    {"std:only", {{"std:only std:runtime", 10, 10, 10}}},
};

START_TEST(the_blame_looks_through_wrappers)
{
    const struct trial *trial = &trials[_i];
    struct model model;
    struct program program;
    struct blame blame = {.program = &program, .noise = 1};
    model_init(&model);
    for (size_t i = 0; i < ARRAY_SIZE(trial->suspects) && trial->suspects[i].stack; i++)
        VEC_PUSH(&blame.suspects,
                 (struct suspect){.stack = add_stack(&model, trial->suspects[i].stack),
                                  .weight = trial->suspects[i].weight,
                                  .volume = trial->suspects[i].volume,
                                  .kept = trial->suspects[i].kept});
    program_init(&program, &model);
    blame_assign(&blame);
    blame_group(&blame, BY_FUNCTION);
    ck_assert_str_eq(frame_name(&model, blame.culprits.items->worst->frame), trial->culprit);
    blame_free(&blame);
    program_free(&program);
    model_free(&model);
}
END_TEST

START_TEST(every_kind_says_what_to_do_next)
{
    const char *advice = finding_rules[_i]->advice;
    ck_assert_msg(advice && *advice, "%s has no advice", finding_kind_names[_i]);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("findings_rules");
    tcase_add_loop_test(tests, names_are_classified, 0, ARRAY_SIZE(names));
    tcase_add_loop_test(tests, the_blame_looks_through_wrappers, 0, ARRAY_SIZE(trials));
    tcase_add_loop_test(tests, every_kind_says_what_to_do_next, 0, FINDING_KINDS);
    return run_tests("findings_rules", tests);
}
