/* Turns run-time addresses into places, registering each module when it is first met. */
#pragma once

#include "preload/track/thread.h"

/* Replaces return addresses by places, and drops this library's own. Returns how many are left. */
unsigned modules_place_frames(uint64_t *frames, unsigned count);

/* For data: a lock, say. */
uint64_t modules_place(uintptr_t address);

/* Whether the loader is freeing the description of a registered module. */
bool modules_is_link_map(const void *block);

/* Call when a module has been unloaded: another may come at the same address. */
void modules_forget(void);
