/* Before glibc 2.35, finding a plug-in takes a lock of the loader's that fork does not reset. A
 * child that inherited it from another thread would hang, so our searches and forks take turns. */
#pragma once

#include <stdbool.h>

void loader_lock_before_fork(void);
void loader_lock_after_fork(bool is_child);
