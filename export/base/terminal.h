/* Text for a terminal, where a traced program's bytes must stay text. */
#pragma once

#include <stdio.h>

/* Writes the text with each control character, C1 and direction overrides included, as '?'. */
void terminal_put(const char *text, FILE *out);

/* Writes "libtrace: ", the cleaned message and a newline to stderr, all at once. */
void terminal_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
