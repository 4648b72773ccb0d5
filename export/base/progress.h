/* A line on the terminal that says what a slow command is doing. */
#pragma once

/* Names the current stage, with a string that lasts. Nothing shows in the first second, or unless
 * stderr is a terminal. */
void progress_show(const char *stage);

/* Erases the line. Call it before printing anything else. */
void progress_end(void);
