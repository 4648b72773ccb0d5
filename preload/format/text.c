#include "preload/format/text.h"

#include <string.h>

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    size_t room = text->capacity - 1 - text->length;
    if (length > room) {
        length = room;
        text->cut = true;
    }
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_number(struct text *text, uint64_t number, unsigned base, unsigned digits)
{
    char buffer[24], *end = buffer + sizeof buffer, *start = end;
    do {
        *--start = "0123456789abcdef"[number % base];
        number /= base;
    } while (start > buffer && (number || end - start < digits));
    text_add_bytes(text, start, end - start);
}

void text_add_all(struct text *text, const char *const *strings)
{
    for (; *strings; strings++)
        text_add(text, *strings);
}
