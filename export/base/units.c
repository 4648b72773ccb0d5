#include "export/base/units.h"

#include <inttypes.h>
#include <stdio.h>

struct phrase phrase_count(uint64_t count)
{
    struct phrase phrase = {0};
    char digits[24], *out = phrase.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return phrase;
}

static struct phrase scaled(double value, double step, const char *const *units)
{
    const char *const *unit = units;
    for (; value >= 999.5 && unit[1]; unit++)
        value /= step;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit != units && value < 9.95, value,
             *unit);
    return phrase;
}

struct phrase phrase_bytes(uint64_t bytes)
{
    return scaled((double)bytes, 1024, (const char *const[]){"B", "KB", "MB", "GB", "TB", NULL});
}

struct phrase phrase_duration(uint64_t ns)
{
    return scaled((double)ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct phrase phrase_share(double percent)
{
    struct phrase phrase = {"<1%"};
    if (percent > 0.5)
        snprintf(phrase.text, sizeof phrase.text, "%.0f%%", percent);
    return phrase;
}
