/* The processor time and the memory that this process has used. */
#pragma once

#include <sys/resource.h>

#include "preload/format/records.h"

uint64_t usage_cpu_ns(const struct rusage *usage);

/* Whether we may take a descriptor for a moment, which another thread could notice. */
bool usage_may_open(void);

void usage_note_start(struct recorded_process *process);

/* At an exit or an exec. */
void usage_note_end(struct recorded_process *process);
