/* The command's side of the futexes in a recording's header. */
#pragma once

#include "preload/format/layout.h"

/* Returns when the word is no longer `value`, when woken, or after the timeout. */
void mailbox_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_ns);

void mailbox_wake(_Atomic uint32_t *word);

/* Adds one to the word and wakes whoever waits on it. */
void mailbox_advance(_Atomic uint32_t *word);
