/* mlockall, without the library's own mappings: they would use up the program's limit, and pin
 * memory that it never asked for. */
#pragma once

/* Does the whole work of the hook, errno included. */
int locked_memory_lock_all(int (*real)(int flags), int flags);
