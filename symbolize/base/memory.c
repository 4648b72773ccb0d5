/* These take the place of libiberty's, which size the result with a parser of their own: it knows
 * no %zu, and then takes that number for the next %s. */
#include "symbolize/base/memory.h"

#include <stdarg.h>

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(strlen(format));
    return text;
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}
