/* Turns run-time addresses into places, registering each module when it is first met. */
#pragma once

#include "preload/thread/thread.h"
#include "unwind/object.h"

/* Replaces return addresses by places, and drops this library's own. Returns how many are left. */
unsigned modules_place_frames(uint64_t *frames, unsigned count);

/* For data: a lock, say. */
uint64_t modules_place(uintptr_t address);

/* The same in a module that came with the program and is registered already, or else 0. It changes
 * nothing. */
uint64_t modules_known_place(uintptr_t address);

/* The first module that dlopen has added, or NULL. The first call of this function, which the
 * loader causes before any constructor has run, settles which came with the program. */
const struct link_map *modules_loaded_later(void);
bool modules_came_with_program(const struct link_map *wanted);

/* If the library came last: counts only those that surely did. Call it before the two above. */
void modules_start_late(void);

/* Call inside dlopen, with the thread entered: the program may remove the file right after. */
void modules_loaded(const struct unwind_object *object);

/* Call before a file is removed or renamed, with its path or NULL. If that may be the end of a
 * module's file which the watcher has not opened yet, it waits for that. `entered` may be NULL. */
void modules_before_removal(const char *path, struct thread *entered);

/* Whether the loader is freeing the description of a registered module. */
bool modules_is_link_map(const void *block);

/* Call when a module has been unloaded: another may come at the same address. */
void modules_forget(void);
