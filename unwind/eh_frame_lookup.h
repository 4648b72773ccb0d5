/* Finds the unwind entry for an address, in whichever loaded module holds it. */
#pragma once

#include "unwind/eh_frame.h"

bool eh_frame_find_loaded(uintptr_t address, struct eh_frame_entry *entry);
