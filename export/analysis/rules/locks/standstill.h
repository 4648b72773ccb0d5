/* A process whose threads all wait, untimed, for each other. The watcher has established that. */
#pragma once

#include "export/analysis/base/analysis.h"

/* Reports each process whose threads all wait for each other, unless it has a deadlock already. */
void standstills_find(struct analysis *analysis);
