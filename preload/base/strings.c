/* The library's calls to these, also those that the compiler writes, go straight to libc's own. A
 * sanitizer replaces them, and would report our memory, whose guards it does not know. */
#include "preload/base/real.h"

#define FROM_LIBC(type, name, parameters, arguments) \
    __asm__(".hidden " #name);                       \
    type name parameters;                            \
    type name parameters                             \
    {                                                \
        return LIBC(name) arguments;                 \
    }

FROM_LIBC(void *, memchr, (const void *start, int byte, size_t bytes), (start, byte, bytes))
FROM_LIBC(int, memcmp, (const void *a, const void *b, size_t bytes), (a, b, bytes))
FROM_LIBC(void *, memmove, (void *to, const void *from, size_t bytes), (to, from, bytes))
FROM_LIBC(void *, memrchr, (const void *start, int byte, size_t bytes), (start, byte, bytes))
FROM_LIBC(char *, strchr, (const char *text, int letter), (text, letter))
FROM_LIBC(char *, strchrnul, (const char *text, int letter), (text, letter))
FROM_LIBC(int, strcmp, (const char *a, const char *b), (a, b))
FROM_LIBC(size_t, strcspn, (const char *text, const char *letters), (text, letters))
FROM_LIBC(size_t, strlen, (const char *text), (text))
FROM_LIBC(int, strncmp, (const char *a, const char *b, size_t length), (a, b, length))
FROM_LIBC(size_t, strnlen, (const char *text, size_t length), (text, length))
FROM_LIBC(char *, strrchr, (const char *text, int letter), (text, letter))
FROM_LIBC(char *, strstr, (const char *text, const char *part), (text, part))

/* The compiler may call these two in the very code that finds them, which then gets plain loops. */
static COLD void *find_unless_finding(void *_Atomic *known, const char *name)
{
    static _Atomic bool finding;
    if (atomic_exchange(&finding, true))
        return NULL;
    void *function = real_resolve_in_libc(known, name);
    finding = false;
    return function;
}

__asm__(".hidden memcpy\n.hidden memset");
void *memcpy(void *to, const void *from, size_t bytes);
void *memset(void *start, int byte, size_t bytes);

void *memcpy(void *to, const void *from, size_t bytes)
{
    __typeof__(&memcpy) libcs = RESOLVED(memcpy, find_unless_finding(&known_, "memcpy"));
    if (LIKELY(libcs))
        return libcs(to, from, bytes);
    while (bytes--)
        ((volatile char *)to)[bytes] = ((const char *)from)[bytes];
    return to;
}

void *memset(void *start, int byte, size_t bytes)
{
    __typeof__(&memset) libcs = RESOLVED(memset, find_unless_finding(&known_, "memset"));
    if (LIKELY(libcs))
        return libcs(start, byte, bytes);
    while (bytes--)
        ((volatile char *)start)[bytes] = (char)byte;
    return start;
}
