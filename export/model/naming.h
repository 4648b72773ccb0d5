/* From what the symbolizer found to the model's frames, and to a stack's `caller`. A conversion and
 * a later `symbolize` both come through here, so they agree. */
#pragma once

#include "export/model/model.h"
#include "symbolize/symbolize.h"

typedef VEC(frame_id) frame_list;

/* Whether it is libc, an allocator or a language's runtime. Those get names but no lines. */
bool runtime_owns_module(const char *path);

/* Appends a frame for each inline level of an address. `address` has its module and offset, the
 * function for a level that has none, and FRAME_UNNAMED and FRAME_RUNTIME where those hold for that
 * function and that module. */
void naming_add_frames(struct model *model, struct model_frame address,
                       const struct symbol_frame *levels, size_t count, frame_list *out);

/* The innermost frame outside the runtime. A stack that is all runtime goes by its outermost
 * function that a user would know, such as exit. */
frame_id naming_caller(const struct model *model, const frame_list *frames);
