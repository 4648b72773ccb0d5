/* A small table from a hash to a ref or another number, for what the tree's new processes keep
 * asking for.
 *
 * The tables of names and stacks are wide, so a few searches touch as many pages, and each costs a
 * new process a fault. This one only fills up, and may know nothing of a key. Lock-free. */
#pragma once

#include "preload/recording/recording.h"

enum { SHORTCUT_BITS = 24 }; /* a larger number is not kept */

/* Lets this process use the table for its first searches. */
void shortcuts_start_process(void);

/* Whether the next search should try it. */
bool shortcuts_are_wanted(void);

/* Returns 0 for none. It compares 50 bits of the key, which must be well mixed. Any process
 * can have written the number. */
uint32_t shortcuts_find(uint64_t key);

/* Leaves out REF_OTHER too. */
void shortcuts_add(uint64_t key, uint32_t number);
