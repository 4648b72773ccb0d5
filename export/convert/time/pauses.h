/* The part of a budget in which recording was paused, or that was discarded. */
#pragma once

#include "export/convert/base/reader.h"

/* Lists the stretches that were recorded. Call it once, before the others. */
void pauses_read(struct reader *reader);

/* For how long a record's threads made calls that we do not have, up to `end_ns`. */
uint64_t pauses_of_thread_ns(const struct reader *reader, const struct thread_time *record,
                             uint64_t end_ns);

/* The share of a process's processor time that fell outside the recorded stretches. */
double pauses_share_of_cpu(const struct reader *reader, process_id id);
