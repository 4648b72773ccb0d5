/* Threads that take turns to write to one slow pipe. Its reader sets their pace: without the lock
 * they would wait in the write instead. */
#pragma once

#include "export/analysis/base/analysis.h"

/* Takes such waits out of the suspects that holders_blame gave. */
void slow_reader_waits_remove(const struct analysis *analysis, const struct subject *subject,
                              struct blame *holders);
