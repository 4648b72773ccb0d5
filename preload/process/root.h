/* What only the first process of a tree does. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/format/layout.h"

/* Reads the settings and creates the recording, or says why it cannot. `empty_file` is NULL, or
 * the one that `libtrace run` has left for it. Returns false only if that is no such file, or if
 * another process has taken it. */
bool root_create(const char *empty_file);

/* Two parts of that which each attach repeats: the host and its files, and the run's start. */
void root_describe_place(struct recording_header *header);
void root_start_clock(struct recording_header *header, struct clock_pair first_clock);

/* Once the root is registered: completes the header and starts the watcher. */
void root_finish_start(void);

/* Expands the escapes of an output's name into RECORDING_PATH_BYTES. */
void root_expand_output(const char *pattern, char *path);

/* Returns whether there is a watcher. The root starts one if it must and can. */
bool root_ensure_watcher(void);

/* Rings the bell and waits until the word is set. The root starts a watcher if there is none.
 * Returns false if none answers. */
bool root_wait_for_watcher(_Atomic uint32_t *answered);

/* At the root's exit. If it may wait, it returns when the trace is written, or when it is clear
 * that it will not be. It takes no lock. */
void root_end(bool may_wait, bool watcher_has_stalled);
