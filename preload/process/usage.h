/* The processor time and the memory that this process has used. */
#pragma once

#include "preload/format/records.h"

void usage_note_start(struct recorded_process *process);

/* At an exit or an exec. */
void usage_note_end(struct recorded_process *process);
