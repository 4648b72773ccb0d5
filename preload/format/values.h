/* Sizes, durations, switches and lists, as people write them. Case does not matter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SWITCH_WORDS "1/0, true/false, yes/no or on/off"

struct span {
    const char *data;
    size_t length;
};

struct span span_trim(struct span span);
/* Compares with a lower-case word. */
bool span_is(struct span span, const char *word);
/* Takes the next comma-separated item, trimmed, off the list. Returns false when none is left. */
bool span_next_item(struct span *list, struct span *item);

bool value_parse_integer(struct span value, int64_t *number);
bool value_parse_size(struct span value, int64_t *bytes);
/* A percentage comes out with a minus sign. Neither may be 0. */
bool value_parse_size_or_share(struct span value, int64_t *number);
bool value_parse_duration(struct span value, int64_t *ns);
bool value_parse_switch(struct span value, int64_t *on);
bool value_parse_categories(struct span value, int64_t *mask);
