/* What the symbolizer says about a file, and about an address. */
#pragma once

#include <stdint.h>

enum symbol_status {
    SYMBOL_OK,
    SYMBOL_MISSING,  /* the file cannot be opened */
    SYMBOL_BROKEN,   /* it is not a usable ELF file */
    SYMBOL_REPLACED, /* its build-id is not the recorded one, or it changed while open */
};

struct symbol_frame {
    const char *function; /* qualified, without parameters or template arguments; or NULL */
    const char *file;     /* as complete a path as the debug data gives; NULL if unknown */
    uint32_t line;        /* 0 if unknown */
};
