#include "export/analysis/blame/names.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "symbolize/base/text.h"

struct words {
    unsigned count;
    struct word {
        const char *start;
        size_t length;
    } first, second, last;
};

/* A word is a run of letters, and a capital after a small letter starts another. */
static struct words split(const char *name)
{
    struct words words = {0};
    for (const char *at = name; *at; at++) {
        if (!isalpha((unsigned char)*at))
            continue;
        if (at == name || !isalpha((unsigned char)at[-1]) ||
            (isupper((unsigned char)*at) && islower((unsigned char)at[-1]))) {
            words.last = (struct word){at, 0};
            words.count++;
        }
        words.last.length++;
        words.first = words.count == 1 ? words.last : words.first;
        words.second = words.count == 2 ? words.last : words.second;
    }
    return words;
}

/* Whether it is one of the list, after at most `prefix` letters. The list ends with NULL. */
static bool is_among(struct word word, size_t prefix, const char *const *list)
{
    for (; *list; list++) {
        size_t length = strlen(*list);
        if (word.length >= length && word.length <= length + prefix &&
            strncasecmp(word.start + word.length - length, *list, length) == 0)
            return true;
    }
    return false;
}

/* A letter or two mark a variant, as in xmalloc, and one word before it a project. A
 * few words after it only tell how it allocates. */
static bool is_allocator(struct words words)
{
    static const char *const allocators[] = {"malloc",   "calloc",  "realloc", "reallocarray",
                                             "strdup",   "strndup", "memdup",  "memalign",
                                             "asprintf", NULL};
    static const char *const manners[] = {"usable", "aligned", "internal", "impl", "checked", NULL};
    if (words.count > 1 && is_among(words.second, 0, manners))
        return is_among(words.first, strlen("xtry"), allocators);
    return words.count <= 2 && is_among(words.last, 2, allocators);
}

static bool is_lock(struct words words)
{
    static const char *const locks[] = {"lock", "rdlock", "wrlock", "acquire", NULL};
    return words.count <= 2 && (is_among(words.first, 0, locks) || is_among(words.last, 0, locks));
}

static bool is_constructor(const char *function, const char *method)
{
    size_t length = strlen(method), before = (size_t)(method - function);
    if (!length || before < length + 2)
        return false;
    const char *class = method - 2 - length;
    return strncmp(class, method, length) == 0 && (class == function || class[-1] == ':');
}

enum name_class name_classify(const char *function)
{
    const char *colon = strrchr(function, ':'), *method = colon ? colon + 1 : function;
    struct words words = split(method);
    if (is_allocator(words) || starts_with(method, "operator new"))
        return NAME_ALLOCATOR;
    if (is_lock(words))
        return NAME_LOCK;
    return is_constructor(function, method) ? NAME_CONSTRUCTOR : NAME_OTHER;
}
