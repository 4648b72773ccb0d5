/* Shared by the hooks of prctl and syscall. */
#pragma once

/* Each makes the call through `real`, which is prctl, or syscall with a number before the five. */
long rights_prctl(long (*real)(const long *arguments), const long *arguments);
long rights_seccomp(long (*real)(const long *arguments), const long *arguments);
