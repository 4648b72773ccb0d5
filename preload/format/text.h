/* Builds a string in a fixed buffer, without stdio or malloc. It is always terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
    char *data;
    size_t length, capacity;
    bool cut; /* something did not fit */
};

struct text text_in(char *buffer, size_t capacity);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
/* Pads with zeros to at least `digits`. */
void text_add_number(struct text *text, uint64_t number, unsigned base, unsigned digits);
/* Adds strings up to a NULL. */
void text_add_all(struct text *text, const char *const *strings);

#define TEXT_ADD(text, ...) text_add_all(text, (const char *const[]){__VA_ARGS__, NULL})
