/* These take the place of libiberty's, and its xstrdup and the like call them. */
#include "symbolize/base/memory.h"

#include <stdarg.h>
#include <stdlib.h>

static void (*on_shortage)(void);

void memory_on_shortage(void (*end_process)(void))
{
    on_shortage = end_process;
}

/* libiberty's prints a blank line first, and exits with 1, which would mean that a gate failed. */
void xmalloc_failed(size_t size)
{
    enum { STATUS_FAILED = 2 };
    if (on_shortage)
        on_shortage();
    fprintf(stderr, "libtrace: out of memory, asking for %zu bytes\n", size);
    exit(STATUS_FAILED);
}

void *xrealloc(void *block, size_t size)
{
    void *moved = realloc(block, size ? size : 1);
    if (!moved)
        xmalloc_failed(size);
    return moved;
}

void *xmalloc(size_t size)
{
    return xrealloc(NULL, size);
}

void *xcalloc(size_t count, size_t size)
{
    void *block = count && size ? calloc(count, size) : calloc(1, 1);
    if (!block)
        xmalloc_failed(count * size);
    return block;
}

/* libiberty's sizes the result with a parser of its own, which knows no %zu. */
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
