#include "symbolize/perf_map.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbolize/base/memory.h"
#include "tests/check_main.h"

static struct perf_map *map;
static struct perf_map_entry entry;

static void load_at(off_t offset, const char *text, size_t bytes, bool is_finished)
{
    int fd = memfd_create("map", 0);
    ck_assert_int_eq(pwrite(fd, text, bytes, offset), bytes);
    perf_map_free(map);
    map = perf_map_read(fd, offset + bytes, is_finished);
    close(fd);
}

static void load(const char *text)
{
    load_at(0, text, strlen(text), true);
}

static const char *name_at(uint64_t address, uint64_t written_bytes)
{
    bool is_reused;
    uint32_t number = perf_map_find(map, address, written_bytes, &is_reused);
    if (number)
        perf_map_describe(map, number, &entry);
    return number ? entry.function : "none";
}

static const struct {
    const char *name, *function, *file;
    uint32_t line;
    enum perf_map_code code;
} v8_names[] = {
    {"JS:*load /srv/app.js:12:5", "load", "/srv/app.js", 12, CODE_PROGRAM},
    {"JS:~get size file:///my app/a.mjs:3:9", "get size", "/my app/a.mjs", 3, CODE_PROGRAM},
    {"LazyCompile:*load /srv/app.js:12", "load", "/srv/app.js", 12, CODE_PROGRAM},
    {"JS:^ /srv/app.js:7:20", "(anonymous app.js:7)", "/srv/app.js", 7, CODE_PROGRAM},
    {"JS:~ /lib/glob/index.js:1:1", "(top level glob/index.js)", "/lib/glob/index.js", 1,
     CODE_PROGRAM},
    {"JS:~ /node_modules/a/lib/b.js:1:1", "(top level a/lib/b.js)", "/node_modules/a/lib/b.js", 1,
     CODE_PROGRAM},
    {"JS:^writeSync node:fs:880:19", "writeSync", "node:fs", 880, CODE_LIBRARY},
    {"RegExp:a b:1:2", "RegExp:a b:1:2", "", 0, CODE_STUB},
};

START_TEST(v8_names_give_a_function_and_its_place)
{
    char *text = xasprintf("1 1 Builtin:Abort\n1000 10 %s\n", v8_names[_i].name);
    load(text);
    free(text);
    ck_assert_str_eq(name_at(0x100f, UINT64_MAX), v8_names[_i].function);
    ck_assert_str_eq(entry.file, v8_names[_i].file);
    ck_assert(entry.line == v8_names[_i].line && entry.code == v8_names[_i].code);
    ck_assert_str_eq(name_at(0x1010, UINT64_MAX), "none");
}
END_TEST

START_TEST(java_names_lose_their_types)
{
    load("0x10 0x1 int[] shop.Cart.total(java.util.List, int)\n"
         "0x20 0x1 int java.lang.String.hashCode()\n"
         "0x30 0x1 StubRoutines (1)\n"
         "0x40 0x1 Interpreter\n");
    ck_assert_int_eq(perf_map_engine(map), ENGINE_JVM);
    ck_assert(!strcmp(name_at(0x10, 0), "shop.Cart.total") && entry.code == CODE_PROGRAM);
    ck_assert(!strcmp(name_at(0x20, 0), "java.lang.String.hashCode") && entry.code == CODE_LIBRARY);
    ck_assert(!strcmp(name_at(0x30, 0), "StubRoutines (1)") && entry.code == CODE_STUB);
    ck_assert(!strcmp(name_at(0x40, 0), "Interpreter") && entry.code == CODE_INTERPRETER);
}
END_TEST

START_TEST(a_reused_address_goes_by_how_much_was_written)
{
    load("100 40 old\nf0 20 new\n");
    ck_assert_str_eq(name_at(0x108, 0), "old");
    ck_assert_str_eq(name_at(0x108, strlen("100 40 old\n")), "old");
    ck_assert_str_eq(name_at(0x108, UINT64_MAX), "new");
}
END_TEST

START_TEST(lines_that_make_no_sense_are_passed_over)
{
    static const char text[] = "\n10\n10 1\n10 1 \n-10 1 a\n10 -1 b\n10 0 c\n1 ffffffffffffffff d\n"
                               "ffffffffffffffff 20 e\n10\0 1 f\n20 1 sound\n10 1 unfinished";
    load_at(0, text, sizeof text - 1, false);
    ck_assert_str_eq(name_at(0x10, UINT64_MAX), "none");
    ck_assert_str_eq(name_at(0x20, UINT64_MAX), "sound");
}
END_TEST

START_TEST(blanks_and_line_ends_may_vary)
{
    load("10 1 Interpreter\r\n\r\n20\t1   padded\n30 1 \r\n40 1 last");
    ck_assert_int_eq(perf_map_engine(map), ENGINE_JVM);
    ck_assert_str_eq(name_at(0x20, UINT64_MAX), "padded");
    ck_assert_str_eq(name_at(0x30, UINT64_MAX), "none");
    ck_assert_str_eq(name_at(0x40, UINT64_MAX), "last");
}
END_TEST

/* A search that went through them all would find the first. */
START_TEST(a_search_does_not_follow_endless_nesting)
{
    char *text;
    size_t length;
    FILE *lines = open_memstream(&text, &length);
    fputs("0 ffffff first\n", lines);
    for (unsigned i = 1; i < 10000; i++)
        fprintf(lines, "%x %x f%u\n", i, 2 * (10000 - i), i);
    fclose(lines);
    load(text);
    free(text);
    ck_assert_str_eq(name_at(10000, UINT64_MAX), "f9999");
    ck_assert_str_eq(name_at(0xfffff, UINT64_MAX), "none");
}
END_TEST

START_TEST(names_and_files_are_bounded)
{
    char *text = xasprintf("10 1 JS:~%05000d /%05000d:1:1\n", 0, 0);
    load(text);
    ck_assert_uint_lt(strlen(name_at(0x10, UINT64_MAX)), PERF_MAP_NAME_BYTES);
    free(text);
    static const char last[] = "\n20 1 last\n";
    load_at((off_t)1 << 40, last, strlen(last), true);
    ck_assert_str_eq(name_at(0x20, UINT64_MAX), "last");
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("perf_map");
    tcase_add_loop_test(tests, v8_names_give_a_function_and_its_place, 0, ARRAY_SIZE(v8_names));
    tcase_add_test(tests, java_names_lose_their_types);
    tcase_add_test(tests, a_reused_address_goes_by_how_much_was_written);
    tcase_add_test(tests, lines_that_make_no_sense_are_passed_over);
    tcase_add_test(tests, blanks_and_line_ends_may_vary);
    tcase_add_test(tests, a_search_does_not_follow_endless_nesting);
    tcase_add_test(tests, names_and_files_are_bounded);
    return run_tests("perf_map", tests);
}
