/* What rules out an attach before anything is tried. Each message names the cause and the way out.
 */
#pragma once

#include <sys/types.h>

#include "export/base/error.h"

/* Fails if the process cannot be attached to as it is now. */
bool obstacles_check(pid_t pid, struct error *error);

/* Says why the kernel has refused us the process, and returns false. */
bool obstacles_explain_denial(pid_t pid, struct error *error);
