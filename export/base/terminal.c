#include "export/base/terminal.h"

#include <stdarg.h>
#include <stdlib.h>

#include "symbolize/base/memory.h"

/* The length of the control character at `text`, or 0. */
static size_t control_bytes(const unsigned char *text)
{
    if (text[0] < ' ' || text[0] == 0x7f)
        return 1;
    if (text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f)
        return 2;
    if (text[0] == 0xe2 && text[1] == 0x80 && text[2] >= 0xa8 && text[2] <= 0xae)
        return 3;
    return text[0] == 0xe2 && text[1] == 0x81 && text[2] >= 0xa6 && text[2] <= 0xa9 ? 3 : 0;
}

static char *cleaned(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        size_t control = control_bytes((const unsigned char *)in);
        *out++ = (char)(control ? '?' : *in);
        in += control ? control : 1;
    }
    *out = '\0';
    return text;
}

void terminal_put(const char *text, FILE *out)
{
    char *copy = cleaned(xstrdup(text));
    fputs(copy, out);
    free(copy);
}

void terminal_say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *message = xvasprintf(format, values);
    va_end(values);
    fprintf(stderr, "libtrace: %s\n", cleaned(message));
    free(message);
}
