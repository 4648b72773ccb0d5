/* Who holds which lock at the end of the recording, in any of its processes. */
#pragma once

#include "export/convert/base/reader.h"

/* Call it once, when every process has its slots. */
void lock_holders_list(struct reader *reader);

/* Returns how many of the holders from `*first` on are of the lock with this key. */
size_t lock_holders_find(const struct reader *reader, process_id process, uint64_t key,
                         struct holder **first);

/* Whether the holder's thread or process had ended before the waiter's process did. */
bool lock_holder_has_ended(const struct reader *reader, const struct holder *holder,
                           process_id waiter);

/* What is known of the holder, as bits of enum blocked_fact. The rows must have been listed. */
uint8_t lock_holder_facts(const struct reader *reader, struct holder *holder);

/* The thread of any process that had this tid at that time, or 0. */
thread_id lock_holders_thread(struct reader *reader, int32_t tid, uint64_t time_ns);
