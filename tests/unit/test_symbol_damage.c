/* Files that are broken, or that change or vanish while they are open. */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "symbolize/elf_file.h"
#include "tests/symbolize/support.h"

START_TEST(only_regular_files_are_opened)
{
    ck_assert(mkfifo("fifo", 0600) == 0 && mkdir("folder", 0700) == 0);
    write_file("empty", (struct bytes){(unsigned char *)"", 0});
    const char *paths[] = {"fifo", "folder", "empty"};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        struct symbol_module *module = symbol_module_open(paths[i], "");
        ck_assert_int_eq(symbol_module_status(module), SYMBOL_BROKEN);
        expect(module, "plain-gcc5", KNOWS_NOTHING);
    }
}
END_TEST

START_TEST(a_file_that_was_cut_short_is_broken)
{
    struct bytes bytes = read_fixture("plain-gcc5");
    for (size_t size = 1; size < bytes.size; size += 997) {
        write_file("app", (struct bytes){bytes.data, size});
        struct symbol_module *module = symbol_module_open("app", "");
        ck_assert_int_eq(symbol_module_status(module), SYMBOL_BROKEN);
        expect(module, "plain-gcc5", KNOWS_NOTHING);
    }
    free(bytes.data);
}
END_TEST

enum change { TRUNCATED, OVERWRITTEN, OVERWRITTEN_UNNOTICEABLY, CHANGES };

static void change_app(enum change change)
{
    struct stat before;
    ck_assert_int_eq(stat("app", &before), 0);
    if (change == TRUNCATED)
        ck_assert_int_eq(truncate("app", 5000), 0);
    else
        copy_fixture("scoped-gcc5", "app");
    if (change == OVERWRITTEN_UNNOTICEABLY) {
        struct timespec times[] = {before.st_atim, before.st_mtim};
        ck_assert(truncate("app", before.st_size) == 0 &&
                  utimensat(AT_FDCWD, "app", times, 0) == 0);
    }
}

/* The module is left to have read nothing, the names, or everything, before the change. */
START_TEST(a_change_in_place_keeps_only_what_was_read_before)
{
    enum knowledge read = _i / CHANGES;
    copy_fixture("plain-gcc5", "app");
    struct symbol_module *module = symbol_module_open("app", "");
    struct symbol_frame frame;
    if (read != KNOWS_NOTHING)
        symbol_lookup_code(module, 0, read == KNOWS_LINES ? SYMBOL_LINES : SYMBOL_NAMES, &frame, 1);
    change_app(_i % CHANGES);
    symbol_lookup_code(module, 0, SYMBOL_LINES, &frame, 1);
    ck_assert_int_eq(symbol_module_status(module),
                     read == KNOWS_LINES ? SYMBOL_OK : SYMBOL_REPLACED);
    expect(module, "plain-gcc5", read);
}
END_TEST

enum { MANY = 300 };

static void open_many(struct symbol_module **modules, rlim_t hard_limit)
{
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, hard_limit}), 0);
    copy_fixture("plain-gcc5", "app");
    for (int i = 0; i < MANY; i++)
        modules[i] = symbol_module_open("app", "");
}

START_TEST(hundreds_of_modules_outlive_their_file)
{
    struct symbol_module *modules[MANY];
    open_many(modules, MANY + 100);
    ck_assert_int_eq(unlink("app"), 0);
    for (int i = 0; i < MANY; i++)
        expect(modules[i], "plain-gcc5", KNOWS_LINES);
}
END_TEST

START_TEST(modules_beyond_the_descriptor_limit_keep_at_least_their_names)
{
    struct symbol_module *modules[MANY];
    open_many(modules, 64);
    for (int i = 0; i < MANY; i++) {
        if (i == MANY / 2)
            ck_assert_int_eq(unlink("app"), 0);
        expect(modules[i], "plain-gcc5", i < MANY / 2 ? KNOWS_LINES : KNOWS_NAMES);
    }
}
END_TEST

struct span {
    size_t offset, size;
};

/* The parts that the symbolizer reads: the headers, and the tables and debug sections. */
static size_t list_targets(struct bytes bytes, struct span *spans)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)bytes.data, bytes.size);
    GElf_Ehdr file;
    ck_assert_ptr_nonnull(gelf_getehdr(elf, &file));
    size_t count = 0;
    spans[count++] = (struct span){0, file.e_ehsize};
    spans[count++] = (struct span){file.e_shoff, (size_t)file.e_shnum * file.e_shentsize};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (*elf_section_name(elf, section, &header) && header.sh_size &&
            (header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_ALLOC)))
            spans[count++] = (struct span){header.sh_offset, header.sh_size};
    }
    elf_end(elf);
    return count;
}

static void scribble(unsigned char *data, struct span span, unsigned *seed)
{
    static const unsigned char edges[] = {0, 1, 0x7f, 0x80, 0xff};
    for (int left = 1 + rand_r(seed) % 8; left; left--)
        data[span.offset + rand_r(seed) % span.size] =
            rand_r(seed) % 2 ? rand_r(seed) : edges[rand_r(seed) % sizeof edges];
}

static const char *const victims[] = {"plain-gcc4", "scoped-gcc5",      "scoped-clang5",
                                      "scoped-lto", "plain-compressed", "plain-split5"};

/* The sanitizers are the judge. SYMBOL_SCRIBBLES sets the rounds, for a longer run. */
START_TEST(scribbled_files_are_survived)
{
    struct bytes sound = read_fixture(victims[_i]);
    struct marks marks = marks_of(victims[_i]);
    struct span spans[128];
    size_t span_count = list_targets(sound, spans);
    unsigned rounds = strtoul(getenv("SYMBOL_SCRIBBLES") ?: "500", NULL, 10);
    unsigned unharmed = 0;
    for (unsigned round = 0; round < rounds; round++) {
        unsigned seed = round;
        struct bytes bytes = {xmemdup(sound.data, sound.size, sound.size), sound.size};
        scribble(bytes.data, spans[round % span_count], &seed);
        unlink("app");
        write_file("app", bytes);
        free(bytes.data);

        struct symbol_module *module = symbol_module_open("app", "");
        size_t right = 0;
        for (const struct mark *mark = marks.items; mark < marks.items + marks.count; mark++)
            right += strcmp(answer(module, mark, SYMBOL_LINES), mark->text) == 0;
        unharmed += right == marks.count;
        symbol_module_close(module);
    }
    /* The damage reaches what is read, and does not make every file useless. */
    ck_assert_uint_gt(unharmed, rounds / 4);
    ck_assert_uint_lt(unharmed, rounds - rounds / 10);
    free(sound.data);
}
END_TEST

int main(void)
{
    TCase *tests = symbol_tests_create("damage");
    tcase_add_test(tests, only_regular_files_are_opened);
    tcase_add_test(tests, a_file_that_was_cut_short_is_broken);
    tcase_add_loop_test(tests, a_change_in_place_keeps_only_what_was_read_before, 0, 3 * CHANGES);
    tcase_add_test(tests, hundreds_of_modules_outlive_their_file);
    tcase_add_test(tests, modules_beyond_the_descriptor_limit_keep_at_least_their_names);
    tcase_add_loop_test(tests, scribbled_files_are_survived, 0, ARRAY_SIZE(victims));
    return symbol_tests_run(tests);
}
