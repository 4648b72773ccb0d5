/* What `ps` shows for this process. */
#pragma once

#include <stdbool.h>

/* Overwrites the whole command line, so no argument may be used afterwards. The title is cut if it
 * is longer. With `as_name` it also replaces the short name that `killall` matches. */
void title_set(const char *title, bool as_name);
