/* The libunwind back end. */
#pragma once

#include "unwind/step.h"

/* How many frames of our own may lie between the walk and its origin. */
enum { LIBUNWIND_OWN_FRAMES = 32 };

bool libunwind_load(void);
/* Its first use on a thread calls malloc, so that must not be in an allocator or a handler. */
void libunwind_prepare_thread(void);

/* From now on libunwind_prepare_thread does nothing. */
void libunwind_retire(void);

void libunwind_forget_code(void);

/* Fills in `steps` from the frame that returns to `origin_pc` outwards, and returns their number:
 * from 1 to `limit`. `buffer` has room for limit + LIBUNWIND_OWN_FRAMES addresses. */
unsigned libunwind_walk(uintptr_t origin_pc, void **buffer, struct cfi_machine *machine,
                        struct step *steps, unsigned limit);
