/* For the unwinder's test programs. They run one named case, and do without Check so that they can
 * be cross-compiled with nothing but libc. */
#pragma once

#include "tests/noinline.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CASE(function)      \
    {                       \
#function, function \
    }

struct named_case {
    const char *name;
    void (*run)(void);
};

static inline void require(_Bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        _Exit(EXIT_FAILURE);
    }
}

static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*state >> 32) * limit >> 32);
}

static inline int run_case(const struct named_case *cases, size_t count, int argc, char **argv)
{
    for (size_t i = 0; i < count && argc == 2; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "usage: %s CASE\n", argv[0]);
    return EXIT_FAILURE;
}
