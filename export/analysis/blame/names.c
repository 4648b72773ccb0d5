#include "export/analysis/blame/names.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_WORDS = 12, WORD_BYTES = 24 };

/* The stacks show a wrapper only if some caller of it is innocent. These words are for the one
 * with a single caller, and for rankings. Each list has a space on both sides of each word. */
static const char ALLOCATORS[] = " malloc calloc realloc strdup strndup memdup memalign asprintf ";
static const char OPERATIONS[] =
    " alloc new dup grow reserve resize push append add mmap lock open fopen read write ";
static const char FILLERS[] =
    " mem buf buffer str strbuf string vec vector array list back mutex file safe checked all ";

struct words {
    char items[MAX_WORDS][WORD_BYTES];
    unsigned count;
};

/* Splits at anything but a letter, and where a capital follows a small letter. */
static struct words split(const char *name)
{
    struct words words = {0};
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (!isalpha(*at) || (length && isupper(*at) && islower(at[-1])))
            length = 0;
        if (!isalpha(*at))
            continue;
        if (!length && words.count++ == MAX_WORDS)
            return (struct words){0};
        if (length + 1 < WORD_BYTES)
            words.items[words.count - 1][length++] = (char)tolower(*at);
    }
    return words;
}

static bool is_in(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list + 1; length && (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool ends_with_one_of(const char *list, const char *word)
{
    while (*word && !is_in(list, word))
        word++;
    return *word;
}

/* A letter or two is a project's prefix, and x marks a version that cannot fail. */
static bool has_only_plumbing(const struct words *words)
{
    bool operates = false;
    for (unsigned i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (is_in(OPERATIONS, word + (*word == 'x')))
            operates = true;
        else if (strlen(word) > 2 && !is_in(FILLERS, word))
            return false;
    }
    return operates;
}

/* As in table_wrlock or lock_table, but not flush_under_lock. */
static bool only_locks(const struct words *words)
{
    static const char LOCKS[] = " lock unlock rdlock wrlock acquire ";
    const char *first = words->items[0], *last = words->items[words->count - 1];
    if (words->count > 2)
        return words->count == 3 && is_in(LOCKS, last) && is_in(" read write ", words->items[1]);
    return is_in(LOCKS, first) || (is_in(LOCKS, last) && !is_in(" hold hog keep ", first));
}

static bool is_constructor(const char *function, const char *method)
{
    size_t length = strlen(method), before = (size_t)(method - function);
    if (before < length + 2)
        return false;
    const char *class = method - 2 - length;
    return strncmp(class, method, length) == 0 && (class == function || class[-1] == ':');
}

enum name_class name_classify(const char *function)
{
    const char *colon = strrchr(function, ':'), *method = colon ? colon + 1 : function;
    struct words own = split(method), all = split(function);
    if (!own.count)
        return NAME_SPECIFIC;
    for (unsigned i = 0; i < own.count; i++)
        if (ends_with_one_of(ALLOCATORS, own.items[i]))
            return NAME_ALLOCATOR;
    if (strncmp(method, "operator new", strlen("operator new")) == 0)
        return NAME_ALLOCATOR;
    bool plumbing = ends_with_one_of(" alloc allocate ", own.items[own.count - 1]) ||
                    only_locks(&own) || has_only_plumbing(&all);
    return plumbing                           ? NAME_PLUMBING
           : is_constructor(function, method) ? NAME_CONSTRUCTOR
                                              : NAME_SPECIFIC;
}
