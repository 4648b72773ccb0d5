/* A fixture prints addresses of its own, each with what the symbolizer must say about it. */
#pragma once

#define INLINED static inline __attribute__((always_inline))
#define PHYSICAL __attribute__((noinline))

#ifdef __cplusplus
extern "C" {
#endif

/* Marks the calling instruction. The text lists `function:line` for each frame, innermost first. */
void print_code_mark(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The text is `variable+offset`. */
void mark_data(const volatile void *address, const char *text);

#ifdef __cplusplus
}
#endif

/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("")
#define MARK(...)                     \
    ({                                \
        print_code_mark(__VA_ARGS__); \
        STAY();                       \
    })
