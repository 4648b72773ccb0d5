#include "tests/symbolize/marks.h"

#include <stdarg.h>
#include <stdio.h>

/* The fixtures are position-independent, so this is their load bias. */
extern const char __ehdr_start[];

PHYSICAL void print_code_mark(const char *format, ...)
{
    printf("code %tx ", (const char *)__builtin_return_address(0) - 1 - __ehdr_start);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void mark_data(const volatile void *address, const char *text)
{
    printf("data %tx %s\n", (const volatile char *)address - __ehdr_start, text);
}
