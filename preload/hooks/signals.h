#pragma once

#include <signal.h>

/* For the hook of syscall(), whose number follows the six arguments. */
long signals_sigaltstack(const long *arguments);
void signals_note_raw_action(const long *arguments);
