/* A lock that will never be released: its holder has ended, or the function that took it has
 * returned and its thread has gone on to other things. */
#pragma once

#include "export/analysis/base/analysis.h"

void lost_lock_report_ended_holder(struct analysis *analysis, const struct model_blocked *waiter);

/* Reports it, and returns true, if the function that took the waiter's lock has returned without
 * unlocking. `holders` is the call that its thread is in now. */
bool lost_lock_explain_forgotten(struct analysis *analysis, const struct model_blocked *waiter,
                                 const struct model_blocked *holders);
