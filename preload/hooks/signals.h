#pragma once

#include <signal.h>

/* For the hook of syscall(), whose number follows the six arguments. */
long signals_sigaltstack(const long *arguments);
long signals_sigaction(const long *arguments);
