/* Patterns that were written for LeakSanitizer's names, against ours. */
#include <sys/mman.h>
#include <unistd.h>

#include "export/analysis/base/suppressions.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"

static const struct {
    const char *pattern, *function;
    bool hides;
} trials[] = {
    {"app::Registry<int>::add", "app::Registry::add", true},
    {"Registry<*>::add", "app::Registry::add", true},
    {"Registry<std::pair<int, long> >::add(char const*) const$", "Registry::add", true},
    {"Registry<", "app::Registry::add", true},
    {"Registry<", "app::RegistryView::add", false},
    {"Registry<int>::add", "app::Registry::remove", false},
    {"^void app::make<int>(int)", "app::make", true},
    {"std::vector<int> load<int>", "load", true},
    {"make(", "make_all", false},
    {"(anonymous namespace)::setup", "setup_tables", true},
    {"app::(anonymous namespace)::setup()", "app::setup", true},
    {"name[abi:cxx11]()", "name", true},
    {"run(int)::{lambda(long)#2}::operator()(long) const", "run::{lambda}::operator()", true},
    {"Log::operator<<(int)", "Log::operator<<", true},
    {"Table<int>::operator[]", "Table::operator[]", true},
    {"Node::operator new(unsigned long)", "Node::operator new", true},
    {"*(int)", "anything", false},
    {"<int>", "anything", false},
    {"^calloc$", "anything", true},
    {"^malloc$", "anything", false},
    {"thing$ignored", "anything", true},
    {"any$thing", "anything", false},
    {"any*$", "anything", true},
    {"<unknown module>", "anything", true},
};

START_TEST(a_pattern_hides_what_leak_sanitizer_would)
{
    struct model model;
    model_init(&model);
    frame_id frame = model_add_frame(
        &model, (struct model_frame){.function = model_add_string(&model, trials[_i].function)});
    struct model_heap_site site = {.stack = model_add_stack(&model, &frame, 1, frame),
                                   .allocator = model_add_string(&model, "calloc")};
    int fd = memfd_create("suppressions", 0);
    dprintf(fd, "leak:%s\n", trials[_i].pattern);
    char *path = xasprintf("/proc/self/fd/%d", fd);
    struct suppressions suppressions = {0};
    ck_assert(suppressions_read(&suppressions, path, &(struct error){0}));
    suppressions_bind(&suppressions, &model);
    ck_assert_msg(suppressions_cover_site(&suppressions, &model, FINDING_GROWTH, &site) ==
                      trials[_i].hides,
                  "%s", trials[_i].pattern);
    suppressions_free(&suppressions);
    model_free(&model);
    free(path);
    close(fd);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("suppressions");
    tcase_add_loop_test(tests, a_pattern_hides_what_leak_sanitizer_would, 0, ARRAY_SIZE(trials));
    return run_tests("suppressions", tests);
}
