/* A title is what a process writes over its command line, for `ps` to show. The process looks for
 * one itself, and so does the watcher. */
#pragma once

#include <stddef.h>

enum { TITLE_BYTES = 256 };

/* Each new title replaces the last, so one that holds a count takes no more room. */
struct recorded_title {
    char text[TITLE_BYTES];
};

/* Takes the bytes that are now where the first argument was, and the command line as it started.
 * Returns the length of the title in them, or 0. The bytes are read no further than the string
 * that they start with and, inside the old command line, one more.
 *
 * strtok and dirname cut an argument short and leave the rest of it, which makes no title. */
static inline size_t title_length(const char *now, const char *line, size_t line_bytes)
{
    size_t length = 0;
    while (length < TITLE_BYTES && length < line_bytes && now[length] &&
           now[length] == line[length])
        length++;
    if (length == TITLE_BYTES ||
        (!now[length] &&
         (length + 1 >= line_bytes || line[length] == ' ' || now[length + 1] == line[length + 1])))
        return 0;
    while (length < TITLE_BYTES && now[length])
        length++;
    while (length && now[length - 1] == ' ') /* padding */
        length--;
    return length;
}

/* Stores only what differs, since it is mostly the same as before. */
static inline void title_store(struct recorded_title *title, const char *text, size_t length)
{
    for (size_t i = 0; i <= length && i < TITLE_BYTES; i++) {
        char letter = i < length ? text[i] : '\0';
        if (title->text[i] != letter)
            title->text[i] = letter;
    }
}
