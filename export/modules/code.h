/* The modules that a recording names, and what is known about places in them. It outlasts a
 * conversion, so each address is symbolized once. It serves one thread at a time, but for `files`.
 */
#pragma once

#include "export/modules/module_files.h"
#include "export/modules/perf_maps.h"
#include "export/recording/file.h"
#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"
#include "symbolize/symbolize.h"

struct code_module {
    char *path, *build_id;
    struct symbol_module *symbols;
    char *mapped_path; /* what the kernel calls its file, or NULL */
    bool is_runtime;
    bool is_refused; /* another file is at its path */
    bool is_used;    /* by a place: dlopen registers modules that may never be */
};

/* A zeroed one is empty. */
struct code {
    VEC(struct code_module) modules;
    struct map module_by_number, span_by_place;
    VEC(struct code_span { uint32_t first, count; }) spans;
    VEC(struct symbol_frame) frames;
    uint32_t opened_count;
    struct perf_maps perf_maps;
    struct module_files files;
};

/* Opens the modules that were registered since the last call, before they can be deleted. */
void code_open_new_modules(struct code *code, const struct recording_file *file);

/* Returns NULL for a place outside any module. The pointer lasts until the next call. */
const struct code_module *code_module_of(struct code *code, const struct recording_file *file,
                                         uint64_t place);

/* Describes the call that returns to `place`, innermost inlined function first. There is at least
 * one frame. The pointer lasts until the next call. */
const struct symbol_frame *code_frames_at(struct code *code, const struct recording_file *file,
                                          uint64_t place, size_t *count);

enum symbol_status code_module_status(const struct code_module *module);

/* The variable at an address in a module's file, or NULL. The path and the inode are the kernel's.
 * The name lasts until code_free. */
const char *code_variable_at(struct code *code, const char *path, uint64_t inode, uint64_t address);

void code_free(struct code *code);
