#include "tests/symbolize/support.h"

#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "symbolize/elf_file.h"
#include "tests/check_main.h"

static char build[PATH_MAX];
static char scratch[PATH_MAX];

const char *fixture(const char *name)
{
    static char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/symbolize/%s", build, name);
    return path;
}

const char *build_id_of(const char *name)
{
    static char id[128];
    struct elf_file file;
    ck_assert_int_eq(elf_file_open(&file, fixture(name)), SYMBOL_OK);
    snprintf(id, sizeof id, "%s", file.build_id);
    elf_file_close(&file);
    return id;
}

const char *answer(struct symbol_module *module, const struct mark *mark, enum symbol_detail detail)
{
    static char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");
    if (mark->is_code) {
        struct symbol_frame frames[8];
        size_t count = symbol_lookup_code(module, mark->address, detail, frames, 8);
        for (size_t i = 0; i < count; i++)
            fprintf(out, "%s%s:%u", i ? " " : "", frames[i].function ?: "?", frames[i].line);
    } else {
        uint64_t offset = 0;
        const char *name = symbol_lookup_data(module, mark->address, &offset);
        fprintf(out, "%s+%" PRIu64, name ?: "?", offset);
    }
    fclose(out);
    return text;
}

struct marks marks_of(const char *name)
{
    char *path = xasprintf("%s.marks", fixture(name));
    FILE *file = fopen(path, "re");
    ck_assert_msg(file, "cannot open %s", path);
    struct marks marks = {0};
    for (char line[256]; fgets(line, sizeof line, file);) {
        ck_assert_uint_lt(marks.count, ARRAY_SIZE(marks.items));
        struct mark *mark = &marks.items[marks.count++];
        char *text;
        mark->is_code = line[0] == 'c';
        mark->address = strtoull(line + strlen("code"), &text, 16);
        snprintf(mark->text, sizeof mark->text, "%.*s", (int)strcspn(text + 1, "\n"), text + 1);
    }
    ck_assert_uint_gt(marks.count, 5);
    fclose(file);
    free(path);
    return marks;
}

struct bytes read_fixture(const char *name)
{
    FILE *file = fopen(fixture(name), "re");
    struct stat status;
    ck_assert(file && fstat(fileno(file), &status) == 0);
    struct bytes bytes = {xmalloc(status.st_size), status.st_size};
    ck_assert_uint_eq(fread(bytes.data, 1, bytes.size, file), bytes.size);
    fclose(file);
    return bytes;
}

void write_file(const char *path, struct bytes bytes)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = xstrndup(path, slash - path);
        mkdir(folder, 0700);
        free(folder);
    }
    FILE *file = fopen(path, "we");
    ck_assert(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0);
}

void copy_fixture(const char *name, const char *path)
{
    struct bytes bytes = read_fixture(name);
    write_file(path, bytes);
    free(bytes.data);
}

/* What is left of a mark's text with less knowledge. The caller frees it. */
static char *reduced(const struct mark *mark, enum knowledge knowledge)
{
    if (knowledge == KNOWS_NOTHING)
        return xstrdup(mark->is_code ? "?:0" : "?+0");
    if (knowledge == KNOWS_LINES || !mark->is_code)
        return xstrdup(mark->text);
    const char *space = strrchr(mark->text, ' ');
    const char *physical = space ? space + 1 : mark->text;
    return xasprintf("%.*s:0", (int)(strrchr(physical, ':') - physical), physical);
}

void expect(struct symbol_module *module, const char *name, enum knowledge knowledge)
{
    struct marks marks = marks_of(name);
    for (const struct mark *mark = marks.items; mark < marks.items + marks.count; mark++) {
        char *names = reduced(mark, knowledge == KNOWS_LINES ? KNOWS_NAMES : knowledge);
        char *lines = reduced(mark, knowledge);
        ck_assert_str_eq(answer(module, mark, SYMBOL_NAMES), names);
        ck_assert_str_eq(answer(module, mark, SYMBOL_LINES), lines);
        free(names);
        free(lines);
    }
    symbol_module_close(module);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void enter_own_folder(void)
{
    char *folder = xasprintf("%s/XXXXXX", scratch);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    free(folder);
}

TCase *symbol_tests_create(const char *name)
{
    snprintf(scratch, sizeof scratch, "%s/symbols-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    if (!realpath(getenv("TEST_BUILD") ?: "build", build) || !mkdtemp(scratch)) {
        perror(name);
        exit(EXIT_FAILURE);
    }
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, enter_own_folder, NULL);
    return tests;
}

int symbol_tests_run(TCase *tests)
{
    int status = run_tests("symbolize", tests);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return status;
}
