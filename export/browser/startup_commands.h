/* What the Perfetto UI is asked to do once it has loaded a trace. */
#pragma once

/* Returns the value for `startupCommands` in its address: it expands the Overview, and the process
 * to look at first if the file is one of our traces. The caller frees it. */
char *startup_commands_for(const char *path);
