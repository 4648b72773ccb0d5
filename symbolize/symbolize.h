/* Turns an address in an ELF file into functions, files and lines. It uses the network only on
 * request, and never blocks on, or crashes over, a file that is broken, replaced or not regular.
 *
 * An address is a virtual address as the file states it: the run-time address less the load bias.
 * Returned strings live until their module is closed. Different modules may be used by different
 * threads at once; one module serves one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbolize/debuginfod.h"
#include "symbolize/results.h"
#include "symbolize/search.h"

struct symbol_module;

/* Opens the file at once, so that it may be deleted afterwards, and reads the rest on demand.
 * `build_id` is in lower-case hex, or empty. Never returns NULL: a module that is not SYMBOL_OK
 * still answers from a separate debug file, if its build-id finds one. It keeps a descriptor until
 * the file has been read, and raises the soft RLIMIT_NOFILE if it must. */
struct symbol_module *symbol_module_open(const char *path, const char *build_id);
/* The same, for a module whose file is at `source` on this machine, whatever its path was. */
struct symbol_module *symbol_module_open_from(const char *source, const char *path,
                                              const char *build_id);
enum symbol_status symbol_module_status(const struct symbol_module *module);
/* As against a library or a plug-in. It is known only if the status is SYMBOL_OK. */
bool symbol_module_is_executable(const struct symbol_module *module);
void symbol_module_close(struct symbol_module *module);

/* Whether it defines a symbol whose raw name starts with one of these. The list ends with NULL. */
bool symbol_module_defines(struct symbol_module *module, const char *const *prefixes);

bool symbol_module_exports(struct symbol_module *module, const char *name);

/* Whether it has the section of CPython's state, which stripping does not remove. */
bool symbol_module_has_python(const struct symbol_module *module);

/* What look-ups have met so far, other than a lack of memory. */
enum debug_trouble symbol_module_trouble(const struct symbol_module *module);

enum symbol_detail {
    SYMBOL_NAMES, /* from symbol tables alone: one frame, and no DWARF is loaded */
    SYMBOL_LINES, /* also files, lines and inlined functions */
};

/* About how much memory a look-up would load for this detail, besides that for less. */
uint64_t symbol_module_cost(struct symbol_module *module, enum symbol_detail detail);

/* Whether memory ran out while that detail was loaded, so that some of it may be missing. */
bool symbol_module_ran_short(const struct symbol_module *module, enum symbol_detail detail);

/* Frees what look-ups have loaded, and so the strings that they returned. If the file cannot be
 * read again, its names stay, and later look-ups count as short of memory for their lines. */
void symbol_module_unload(struct symbol_module *module);

/* The descriptor that it holds of its file, or -1. */
int symbol_module_descriptor(const struct symbol_module *module);

/* Describes the instruction at `address`, innermost inlined function first and the physical
 * function last. Returns the number of frames, from 1 to `capacity`. If they do not all fit, the
 * outermost inlined ones are left out. */
size_t symbol_lookup_code(struct symbol_module *module, uint64_t address, enum symbol_detail detail,
                          struct symbol_frame *frames, size_t capacity);

/* Returns the demangled name of the variable that holds `address`, and the offset into it, or
 * NULL. */
const char *symbol_lookup_data(struct symbol_module *module, uint64_t address, uint64_t *offset);
