/* What the symbolizer says about a file, and about an address. */
#pragma once

#include <stdint.h>

enum symbol_status {
    SYMBOL_OK,
    SYMBOL_MISSING,  /* the file cannot be opened */
    SYMBOL_BROKEN,   /* it is not a usable ELF file */
    SYMBOL_REPLACED, /* its build-id is not the recorded one, or it changed while open */
};

/* Why debug data that a module has, or refers to, was not read. */
enum debug_trouble {
    DEBUG_FINE,
    DEBUG_ZSTD,       /* libelf cannot inflate its sections */
    DEBUG_UNREADABLE, /* for any other reason */
    DEBUG_PACKAGE,    /* libdw cannot read its .dwp file */
    DEBUG_NO_DWO,
};

struct symbol_frame {
    const char *function; /* qualified, without parameters or template arguments; or NULL */
    const char *file;     /* as complete a path as the debug data gives; NULL if unknown */
    uint32_t line;        /* 0 if unknown */
    uint64_t start;       /* of a function that has no name, if the unwind tables tell; else 0 */
};
