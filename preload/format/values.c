#include "preload/format/values.h"

#include <string.h>

#include "preload/format/category.h"

struct unit {
    const char *name;
    int64_t factor;
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct span span_trim(struct span span)
{
    for (; span.length && is_space(*span.data); span.length--)
        span.data++;
    while (span.length && is_space(span.data[span.length - 1]))
        span.length--;
    return span;
}

bool span_is(struct span span, const char *word)
{
    if (span.length != strlen(word))
        return false;
    for (size_t i = 0; i < span.length; i++) {
        char c = span.data[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != word[i])
            return false;
    }
    return true;
}

bool span_next_item(struct span *list, struct span *item)
{
    while (list->length) {
        const char *comma = memchr(list->data, ',', list->length);
        size_t length = comma ? (size_t)(comma - list->data) : list->length;
        *item = span_trim((struct span){list->data, length});
        length += comma != NULL;
        *list = (struct span){list->data + length, list->length - length};
        if (item->length)
            return true;
    }
    return false;
}

/* Reads a signed decimal number and one of the units, which end with a NULL name. */
static bool parse_quantity(struct span value, const struct unit *units, int64_t *result)
{
    enum { MAX_DIGITS = 24 };
    const char *at = value.data, *end = at + value.length;
    bool negative = at < end && *at == '-', fraction = false;
    at += at < end && (*at == '-' || *at == '+');

    __int128_t digits = 0, divisor = 1;
    unsigned count = 0;
    for (; at < end && count < MAX_DIGITS; at++) {
        if (*at == '.' && !fraction) {
            fraction = true;
            continue;
        }
        if (*at < '0' || *at > '9')
            break;
        digits = digits * 10 + (*at - '0');
        divisor *= fraction ? 10 : 1;
        count++;
    }
    struct span suffix = span_trim((struct span){at, end - at});
    while (units->name && !span_is(suffix, units->name))
        units++;
    if (!count || !units->name || (units->factor == 1 && digits % divisor))
        return false;
    __int128_t scaled = digits * units->factor / divisor;
    if (scaled > INT64_MAX || (digits && !scaled))
        return false;
    *result = (int64_t)(negative ? -scaled : scaled);
    return true;
}

bool value_parse_integer(struct span value, int64_t *number)
{
    static const struct unit units[] = {{"", 1}, {NULL, 0}};
    return parse_quantity(value, units, number);
}

#define SIZE_UNIT(letter, shift)                                                          \
    {letter, 1LL << (shift)}, {letter "b", 1LL << (shift)}, {letter "i", 1LL << (shift)}, \
    {                                                                                     \
        letter "ib", 1LL << (shift)                                                       \
    }

bool value_parse_size(struct span value, int64_t *bytes)
{
    static const struct unit units[] = {{"", 1},
                                        {"b", 1},
                                        {"bytes", 1},
                                        SIZE_UNIT("k", 10),
                                        SIZE_UNIT("m", 20),
                                        SIZE_UNIT("g", 30),
                                        SIZE_UNIT("t", 40),
                                        {NULL, 0}};
    return parse_quantity(value, units, bytes);
}

bool value_parse_size_or_share(struct span value, int64_t *number)
{
    bool is_share = value.length && value.data[value.length - 1] == '%';
    value.length -= is_share;
    if (!(is_share ? value_parse_integer : value_parse_size)(value, number) || *number <= 0)
        return false;
    *number = is_share ? -*number : *number;
    return true;
}

bool value_parse_duration(struct span value, int64_t *ns)
{
    /* The micro sign and the Greek mu look alike. */
    static const struct unit units[] = {{"", 1000},        {"ns", 1},          {"us", 1000},
                                        {"\u00b5s", 1000}, {"\u03bcs", 1000},  {"ms", 1000000},
                                        {"s", 1000000000}, {"m", 60000000000}, {"h", 3600000000000},
                                        {NULL, 0}};
    return parse_quantity(value, units, ns);
}

bool value_parse_switch(struct span value, int64_t *on)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        *on = (int64_t)i % 2;
        if (span_is(value, words[i]))
            return true;
    }
    return false;
}

bool value_parse_categories(struct span value, int64_t *mask)
{
    *mask = 0;
    for (struct span item; span_next_item(&value, &item);) {
        int64_t bits = span_is(item, "all") ? (1 << CATEGORY_COUNT) - 1 : 0;
        for (enum category category = 0; category < CATEGORY_COUNT; category++)
            bits |= (int64_t)span_is(item, category_name(category)) << category;
        if (!bits)
            return false;
        *mask |= bits;
    }
    return *mask != 0;
}
