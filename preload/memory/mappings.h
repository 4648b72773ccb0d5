/* The mappings that the program made itself, and who made each. */
#pragma once

#include "preload/calls/calls.h"

/* `fd` is -1 for no file. */
void mapping_begin(struct call *call, struct call_type *type, void *address, size_t bytes, int fd,
                   const struct unwind_origin *origin);

struct mapping_taken {
    void *address;
    size_t bytes;
    ref path, row;
    bool is_placed;
};

/* Forgets a range before the real call frees it for other threads. */
struct mapping_taken mapping_remove(struct call *call, void *address, size_t bytes);

/* `address` is the new mapping's, MAP_FAILED, or NULL if the call makes none. */
void mapping_end(struct call *call, void *address, size_t bytes);

/* Puts back what mapping_remove took, when the call failed. */
void mapping_restore(struct mapping_taken taken);

/* Between two attaches, with signals blocked. The totals stay as they are. */
void mappings_forget_all(void);
