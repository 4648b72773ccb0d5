/* Sends each signal that we get to where it would have gone if the program had our pid. */
#pragma once

#include "export/run/job.h"

struct relay {
    struct job *job;
    int signals;   /* from signals_open */
    int recording; /* it tells which processes are the program's; may be -1 */
};

/* Deals with the signals that have come. Returns false if there were none. */
bool relay_signals(const struct relay *relay);

/* Returns when more may have come, or after that time. */
void relay_wait(const struct relay *relay, int milliseconds);
