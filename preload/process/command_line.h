/* This program's command line: as it started, and as it may have been rewritten since. */
#pragma once

#include "preload/format/records.h"

/* Once for each program image. A forked child inherits what it learns. */
void command_line_record(struct recorded_process *process);

/* Records the title, if this process has one. It makes no system call unless the recording must
 * grow, and for most programs it compares one word. */
void command_line_look_for_title(void);
