/* Names generated code from a perf map: lines of "START SIZE NAME", which a runtime writes as it
 * compiles. The text is the traced program's, and may be anything. */
#pragma once

#include "symbolize/symbolize.h"

enum { PERF_MAP_MAX_BYTES = 64 << 20, PERF_MAP_NAME_BYTES = 1024 };

enum engine { ENGINE_NONE, ENGINE_V8, ENGINE_JVM };

struct perf_map;

struct perf_map_entry {
    enum perf_map_code {
        CODE_OTHER,       /* of a runtime whose names mean nothing to us */
        CODE_STUB,        /* the engine's own */
        CODE_INTERPRETER, /* runs functions that it does not name */
        CODE_LIBRARY,     /* a function of the language's standard library */
        CODE_PROGRAM,
    } code;
    bool is_interpreted; /* a function's own entry into the interpreter */
    char function[PERF_MAP_NAME_BYTES], file[PERF_MAP_NAME_BYTES];
    uint32_t line; /* where the function starts, or 0 */
};

/* Reads a file of this size, or its last PERF_MAP_MAX_BYTES. Lines that make no sense are passed
 * over, and so is a last line without a newline unless the writer has finished. Never returns NULL.
 */
struct perf_map *perf_map_read(int fd, uint64_t file_bytes, bool is_finished);
void perf_map_free(struct perf_map *map);

/* Which engine wrote it, by its entries. */
enum engine perf_map_engine(const struct perf_map *map);

/* Returns a number for the code that held `address` when the file had `written_bytes`, or else for
 * the first to hold it later, or 0. Sets `is_reused` if more than one entry covers it. */
uint32_t perf_map_find(const struct perf_map *map, uint64_t address, uint64_t written_bytes,
                       bool *is_reused);
void perf_map_describe(const struct perf_map *map, uint32_t number, struct perf_map_entry *entry);

/* The engine that a module is a part of, by what it exports. */
enum engine engine_of_module(struct symbol_module *module);
