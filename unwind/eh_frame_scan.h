/* Finds a function's entry in a module that has no search table. */
#pragma once

#include "unwind/eh_frame.h"
#include "unwind/object.h"

/* `section` is where the module's .eh_frame starts, or 0 if that has to be looked for. */
bool eh_frame_scan(const struct unwind_object *object, uintptr_t section, uintptr_t address,
                   struct eh_frame_entry *entry);

/* Drops what is known about modules. */
void eh_frame_scan_forget(void);
