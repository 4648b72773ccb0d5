/* The facts that are worked out for the files of the first two releases. */
#include "export/model/older_files.h"
#include "tests/model/builder.h"

static const struct {
    const char *name;
    enum file_kind kind;
} files[] = {
    {"/etc/hosts", FILE_STORED},
    {"/proc/self/stat", FILE_KERNEL},
    {"/dev/null", FILE_ENDLESS},
    {"/dev/pts/3", FILE_DEVICE},
    {"/tmp/perf-41.map", FILE_CODE_MAP},
    {"pipe", FILE_PIPE},
    {"tcp 0.0.0.0:80", FILE_STREAM_SOCKET},
    {"udp socket", FILE_MESSAGE_SOCKET},
    {"eventfd", FILE_EVENTS},
    {"[other]", FILE_UNKNOWN},
    {"", FILE_UNKNOWN},
};

START_TEST(a_files_name_gives_its_kind)
{
    const struct model_call_total *total = READS("load main", files[_i].name, 0, .count = 1);
    older_files_describe_files(&model);
    ck_assert_int_eq(total->file_kind, files[_i].kind);
}
END_TEST

static const struct {
    const char *name, *symbol;
    uint64_t address;
} locks[] = {
    {"table", "table", 0}, {"stripes+0x28", "stripes", 0},  {"app+0x4040", "", 0x4040},
    {"0x7f00", "", 0},     {"/run/a+0x1", "/run/a+0x1", 0},
};

START_TEST(a_locks_name_gives_its_variable)
{
    const struct model_call_total *total =
        CALLS("lock", "load main", locks[_i].name, .category = CATEGORY_LOCK);
    older_files_complete_trace(&model);
    ck_assert_str_eq(model_string(&model, total->variable.symbol), locks[_i].symbol);
    ck_assert_uint_eq(total->variable.address, locks[_i].address);
}
END_TEST

static const struct {
    uint64_t first_count, rise;
    const char *verdict;
} counts[] = {{3, 4, "fd-leak load"}, {63, 0, ""}};

START_TEST(the_sampled_counts_still_tell_a_leak_from_a_cache)
{
    for (char path[] = "/a"; path[1] < 'a' + 30; path[1]++)
        OPENS("load main", path, 0, .count = 10, .live = 2);
    for (uint64_t i = 0; i < 16; i++)
        VEC_PUSH(&model.totals.openings,
                 (struct model_opening){1, at("load main"), RUN_NS / 16 * i,
                                        counts[_i].first_count + i * counts[_i].rise});
    older_files_describe_files(&model);
    EXPECT(counts[_i].verdict);
    ck_assert_uint_eq(model.totals.openings.count, 0);
}
END_TEST

START_TEST(a_damaged_total_cannot_claim_all_memory)
{
    OPENS("load main", "/in", 0, .count = 1, .live = UINT64_MAX);
    older_files_describe_files(&model);
    ck_assert_uint_lt(model.totals.descriptors.count, 1000000);
}
END_TEST

START_TEST(a_service_that_slept_is_still_told_from_a_job_that_polled_its_pipe)
{
    HEAP("keep main", KB, MB, RISING);
    WAITS("poll", "serve main", .count = 100, .total_ns = SECONDS(9));
    READS("serve main", "pipe", 0, .count = _i ? 50 : 1);
    older_files_complete_trace(&model);
    EXPECT(_i ? "" : "growth keep");
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("older_files");
    tcase_add_loop_test(tests, a_files_name_gives_its_kind, 0, ARRAY_SIZE(files));
    tcase_add_loop_test(tests, a_locks_name_gives_its_variable, 0, ARRAY_SIZE(locks));
    tcase_add_loop_test(tests, the_sampled_counts_still_tell_a_leak_from_a_cache, 0,
                        ARRAY_SIZE(counts));
    tcase_add_test(tests, a_damaged_total_cannot_claim_all_memory);
    tcase_add_loop_test(tests, a_service_that_slept_is_still_told_from_a_job_that_polled_its_pipe,
                        0, 2);
    return run_tests("older_files", tests);
}
