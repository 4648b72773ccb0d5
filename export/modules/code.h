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
    uint64_t entry; /* in the header; 0 if it has none */
    char *path, *build_id;
    struct symbol_module *symbols;
    char *mapped_path; /* what the kernel calls its file, or NULL */
    char *real_path;   /* `path` without links, once that was needed */
    bool is_runtime;
    bool is_refused;              /* another file is at its path */
    bool is_used;                 /* by a place: dlopen registers modules that may never be */
    bool lacks[SYMBOL_LINES + 1]; /* there was no memory for that detail */

    uint64_t held_bytes;      /* about what `symbols` has loaded */
    VEC(uint32_t) lent_spans; /* whose strings are those of `symbols` */
    VEC(char *) own_strings;  /* of the other spans */

    bool is_abandoned; /* see deleted_files.h */
    pid_t last_user;   /* of its deleted file */
};

/* A zeroed one is empty, and may take any amount of memory. */
struct code {
    VEC(struct code_module) modules;
    struct map module_by_number, span_by_place;
    VEC(struct code_span { uint32_t first, count; }) spans;
    VEC(struct symbol_frame) frames;
    uint32_t opened_count;
    uint64_t held_bytes;
    bool is_limited;
    uint64_t most_bytes[SYMBOL_LINES + 1]; /* what may be held once more of each detail is loaded */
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

/* Does that work early, unless there is no memory for all the detail. */
void code_prepare(struct code *code, const struct recording_file *file, uint64_t place);

/* From now on, names or lines are not loaded if `held_bytes` would then pass their limit. */
void code_limit_memory(struct code *code, uint64_t for_names_bytes, uint64_t for_lines_bytes);
bool code_module_lacks(const struct code_module *module, enum symbol_detail detail);

/* These keep what is known about places. The first frees the symbols, and
 * the second closes the files of the modules that are `is_abandoned`. */
void code_unload(struct code *code);
void code_let_go_of_abandoned(struct code *code, const struct recording_file *file);

enum symbol_status code_module_status(const struct code_module *module);

/* The variable at an address in a module's file, or NULL. The path and the inode are the kernel's.
 * The name lasts until code_free. */
const char *code_variable_at(struct code *code, const char *path, uint64_t inode, uint64_t address);

void code_free(struct code *code);
