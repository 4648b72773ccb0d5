/* The reads and writes under stdio. */
#pragma once

/* Hooks libc's stream tables, once, or flags the process if they are not as expected. */
void streams_install(void);

/* At the end of an attach. */
void streams_remove(void);
