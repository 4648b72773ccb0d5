/* What the symbolizer's tests share. Each test runs in an empty folder of its own. */
#pragma once

#include <check.h>

#include "symbolize/base/memory.h"
#include "symbolize/base/vec.h"
#include "symbolize/symbolize.h"

struct mark {
    bool is_code;
    uint64_t address;
    char text[256];
};

struct marks {
    struct mark items[32];
    size_t count;
};

struct bytes {
    unsigned char *data;
    size_t size;
};

/* These return strings that last until the next call. */
const char *fixture(const char *name);
const char *build_id_of(const char *name);
/* The answer for a mark, in the marks' own notation; `?` stands for an unknown name. */
const char *answer(struct symbol_module *module, const struct mark *mark,
                   enum symbol_detail detail);

struct marks marks_of(const char *name);
struct bytes read_fixture(const char *name);
/* These keep an existing file's inode, and make missing folders. */
void write_file(const char *path, struct bytes bytes);
void copy_fixture(const char *name, const char *path);

enum knowledge { KNOWS_NOTHING, KNOWS_NAMES, KNOWS_LINES };

/* Checks every mark of the fixture `name` against the module, and closes the module. */
void expect(struct symbol_module *module, const char *name, enum knowledge knowledge);

TCase *symbol_tests_create(const char *name);
/* Returns the exit status. */
int symbol_tests_run(TCase *tests);
