#include "preload/format/output_name.h"

#include <string.h>

enum { SECONDS_PER_DAY = 86400 };

/* Returns the length of the escape that follows a %, or 0 if it is not one. */
static size_t escape_length(const char *escape)
{
    if (escape[0] == 'q' && escape[1] == '{') {
        const char *end = strchr(escape, '}');
        return end && end > escape + 2 ? (size_t)(end - escape) + 1 : 0;
    }
    return escape[0] && strchr("ephtr%", escape[0]) ? 1 : 0;
}

bool output_pattern_valid(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 1 + escape_length(at + 1))
        if (!escape_length(at + 1))
            return false;
    return true;
}

void output_pattern_fix_program(const char *pattern, const char *program, struct text *out)
{
    for (const char *at = pattern; *at; at++) {
        size_t length = *at == '%' ? escape_length(at + 1) : 0;
        if (!length || at[1] != 'e')
            text_add_bytes(out, at, 1 + length);
        else
            for (const char *letter = program; *letter; letter++)
                text_add_bytes(out, *letter == '%' ? "%%" : letter, *letter == '%' ? 2 : 1);
        at += length;
    }
}

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (month == 1 && leap);
}

/* gmtime_r would take the time zone's lock, and may allocate. */
static void add_time(struct text *out, uint32_t unix_seconds)
{
    unsigned day = unix_seconds / SECONDS_PER_DAY, second = unix_seconds % SECONDS_PER_DAY;
    unsigned year = 1970, month = 0;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        month = (month + 1) % 12;
        year += month == 0;
    }
    text_add_number(out, year * 10000 + (month + 1) * 100 + day + 1, 10, 8);
    text_add(out, "-");
    text_add_number(out, second / 3600 * 10000 + second / 60 % 60 * 100 + second % 60, 10, 6);
}

static void add_variable(struct text *out, const char *name, size_t length, char *const *entry)
{
    for (; entry && *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            text_add(out, *entry + length + 1);
            return;
        }
    }
}

void output_pattern_expand(const char *pattern, const struct output_facts *facts, struct text *out)
{
    for (const char *at = pattern; *at; at++) {
        size_t length = *at == '%' ? escape_length(at + 1) : 0;
        switch (length ? at[1] : '%') {
        case 'e':
            text_add(out, facts->program);
            break;
        case 'p':
            text_add_number(out, facts->pid, 10, 1);
            break;
        case 'h':
            text_add(out, facts->host);
            break;
        case 't':
            add_time(out, (uint32_t)facts->unix_seconds);
            break;
        case 'r':
            text_add_number(out, facts->rank < 0 ? 0 : facts->rank, 10, 1);
            break;
        case 'q':
            add_variable(out, at + strlen("%q{"), length - strlen("q{}"), facts->environment);
            break;
        default:
            text_add_bytes(out, at, 1);
        }
        at += length;
    }
}
