/* The library's calls to these, also those that the compiler writes, go straight to libc's own. A
 * sanitizer replaces them, and would report our memory, whose guards it does not know. */
#include "preload/base/strings.h"

#include "preload/base/real.h"

#define FUNCTIONS(X)                                                                      \
    X(void *, memchr, (const void *start, int byte, size_t bytes), (start, byte, bytes))  \
    X(int, memcmp, (const void *a, const void *b, size_t bytes), (a, b, bytes))           \
    X(void *, memmove, (void *to, const void *from, size_t bytes), (to, from, bytes))     \
    X(void *, memrchr, (const void *start, int byte, size_t bytes), (start, byte, bytes)) \
    X(char *, strchr, (const char *text, int letter), (text, letter))                     \
    X(char *, strchrnul, (const char *text, int letter), (text, letter))                  \
    X(int, strcmp, (const char *a, const char *b), (a, b))                                \
    X(size_t, strcspn, (const char *text, const char *letters), (text, letters))          \
    X(size_t, strlen, (const char *text), (text))                                         \
    X(int, strncmp, (const char *a, const char *b, size_t length), (a, b, length))        \
    X(size_t, strnlen, (const char *text, size_t length), (text, length))                 \
    X(char *, strrchr, (const char *text, int letter), (text, letter))                    \
    X(char *, strstr, (const char *text, const char *part), (text, part))

#define DEFINE(type, name, parameters, arguments)      \
    __asm__(".hidden " #name);                         \
    type name parameters;                              \
    static inline __typeof__(&name) libcs_##name(void) \
    {                                                  \
        return LIBC(name);                             \
    }                                                  \
    type name parameters                               \
    {                                                  \
        return libcs_##name() arguments;               \
    }
FUNCTIONS(DEFINE)

void strings_find_ahead(void)
{
#define FIND(type, name, parameters, arguments) libcs_##name();
    FUNCTIONS(FIND)
}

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
