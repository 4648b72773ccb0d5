// about: Zero sizes, overflowing sizes, failed huge requests and a failed realloc that must leave its block alive.
// flags: -fno-builtin
// exit: 0
// leak: leak_survives_failed_realloc 40000
// leak: leak_by_calloc 30000
// leak: leak_by_realloc_of_null 31000
// leak: leak_by_reallocarray 32000
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cases/case.h"

static void *volatile nothing;

NOINLINE void leak_by_calloc(void)
{
    void *p = calloc(30000 / 8, 8);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_by_realloc_of_null(void)
{
    void *p = realloc(nothing, 31000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_by_reallocarray(void)
{
    void *p = reallocarray(nothing, 32000 / 8, 8);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_survives_failed_realloc(size_t huge)
{
    char *volatile p = malloc(40000);
    CHECK(p);
    p[39999] = 'x';
    errno = 0;
    CHECK(realloc(p, huge) == NULL && errno == ENOMEM);
    CHECK(p[39999] == 'x');
    sink = p;
}

int main(void)
{
    volatile size_t huge = SIZE_MAX / 4;
    void *a = malloc(0), *b = malloc(0);
    CHECK(a && b && a != b);
    free(a);
    free(b);
    free(NULL);
    CHECK(realloc(malloc(20000), 0) == NULL);
    CHECK(malloc(huge) == NULL);
    CHECK(malloc(huge * 4) == NULL);
    CHECK(calloc(huge + 2, 4) == NULL);
    CHECK(reallocarray(NULL, huge + 2, 4) == NULL);
    char *text = strdup("kept");
    for (size_t size = 8; size < 4000000; size *= 3)
        CHECK((text = realloc(text, size)) && strcmp(text, "kept") == 0);
    CHECK((text = realloc(text, 5)) && strcmp(text, "kept") == 0);
    free(text);
    leak_survives_failed_realloc(huge);
    leak_by_calloc();
    leak_by_realloc_of_null();
    leak_by_reallocarray();
    SAY("edge cases as documented");
    return 0;
}
