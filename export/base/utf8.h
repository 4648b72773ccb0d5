/* Checking text that came from outside. */
#pragma once

#include <stddef.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* Returns the length of the character that starts `text`, or 0 if that is NUL or not valid UTF-8.
 * `length` is at least 1. */
size_t utf8_character_bytes(const char *text, size_t length);

/* Returns the length of the longest prefix that is made of such characters. */
size_t utf8_valid_bytes(const char *text, size_t length);
