/* libtrace.h: your own zones, counters and captures on libtrace's timeline, for C99 and C++11.
 *
 * A program that includes it needs no library to link or to run. Untraced, every call does nothing,
 * and those that can fail return -ENOSYS. -DLIBTRACE_DISABLE compiles it all out. Any thread may
 * call anything; no call changes errno. Names that end in an underscore are not for direct use.
 *
 * SPDX-License-Identifier: MIT */
#ifndef LIBTRACE_H
#define LIBTRACE_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define LIBTRACE_CAST_(type, value) static_cast<type>(value)
#define LIBTRACE_FROM_ADDRESS_(type, value) reinterpret_cast<type>(value)
#define LIBTRACE_NULL_ nullptr
extern "C" {
#else
#define LIBTRACE_CAST_(type, value) ((type)(value))
#define LIBTRACE_FROM_ADDRESS_(type, value) ((type)(value))
#define LIBTRACE_NULL_ NULL
#endif

enum libtrace_format {
    LIBTRACE_PERFETTO,
    LIBTRACE_CHROME,
    LIBTRACE_REPORT_JSON,
    LIBTRACE_SUMMARY,
    LIBTRACE_MEMORY_STATS
};

/* ---- The link to the library. Its numbers and its layout are fixed; it only grows at the end.
 * ---- */

/* Asking sysconf for this name gives the address of the table below, or -1 if nobody traces us.
 * Unlike a weak symbol, that works in every kind of executable; unlike dlsym, it needs no -ldl. */
#define LIBTRACE_SYSCONF_NAME_ 0x4c545231

enum {
    LIBTRACE_LITERAL_ = 1,
    LIBTRACE_SCOPED_ = 2,
    LIBTRACE_HAS_INSTANCE_ = 4,
    LIBTRACE_HAS_FLOPS_ = 8,
    LIBTRACE_ADDS_ = 16
};

struct libtrace_site_ {
    const char *file, *function;
    int line;
    uint32_t id; /* these two are the library's */
    const char *name;
};

struct libtrace_table_ {
    size_t bytes;
    unsigned (*begin)(struct libtrace_site_ *, const char *name, unsigned flags, int64_t value);
    void (*end)(unsigned scope);
    void (*instant)(struct libtrace_site_ *, const char *name, unsigned flags, int64_t instance);
    void (*counter)(struct libtrace_site_ *, const char *name, unsigned flags, double value);
    uint64_t (*thread_flops)(void);
    uint64_t (*now)(void);
    void (*event_begin)(uint64_t track, const char *category, const char *name, uint64_t ns);
    void (*event_end)(uint64_t track, uint64_t ns);
    void (*event_complete)(uint64_t track, const char *category, const char *name,
                           uint64_t start_ns, uint64_t end_ns);
    void (*counter_at)(const char *name, uint64_t ns, double value);
    void (*track_name)(uint64_t track, const char *name);
    void (*thread_name)(const char *name);
    void (*set_rank)(int rank);
    void (*set_time_offset)(int64_t ns);
    int (*start)(const char *tag);
    int (*stop)(void);
    int (*toggle)(void);
    int (*is_active)(void);
    int (*discard)(void);
    void (*thread_pause)(void);
    void (*thread_resume)(void);
    const char *(*output_path)(void);
    int (*set_output_path)(const char *path);
    int (*save)(int format, const char *path);
    int (*save_all)(const char *folder);
    int (*render)(int format, void *buffer, size_t *length);
};

#define LIBTRACE_INLINE_ static __inline__ __attribute__((__unused__))

#ifdef LIBTRACE_DISABLE
LIBTRACE_INLINE_ const struct libtrace_table_ *libtrace_(void)
{
    return LIBTRACE_NULL_;
}
#else
extern long libtrace_sysconf_(int name) __asm__("sysconf")
    __attribute__((__visibility__("default")));

LIBTRACE_INLINE_ const struct libtrace_table_ *libtrace_(void)
{
    static long known;
    long answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (__builtin_expect(answer == -1, 1))
        return LIBTRACE_NULL_;
    if (__builtin_expect(answer == 0, 0)) {
        int saved_errno = errno;
        answer = libtrace_sysconf_(LIBTRACE_SYSCONF_NAME_);
        errno = saved_errno;
        __atomic_store_n(&known, answer, __ATOMIC_RELAXED);
    }
    return answer == -1 ? LIBTRACE_NULL_
                        : LIBTRACE_FROM_ADDRESS_(const struct libtrace_table_ *, answer);
}
#endif

#define LIBTRACE_CALL_(type, name, untraced, parameters, arguments) \
    LIBTRACE_INLINE_ type libtrace_##name parameters                \
    {                                                               \
        const struct libtrace_table_ *table_ = libtrace_();         \
        return table_ ? table_->name arguments : (untraced);        \
    }
#define LIBTRACE_ACTION_(name, parameters, arguments)       \
    LIBTRACE_INLINE_ void libtrace_##name parameters        \
    {                                                       \
        const struct libtrace_table_ *table_ = libtrace_(); \
        if (table_)                                         \
            table_->name arguments;                         \
    }

/* ---- Zones, instants and counters. A name may be any string, and is copied. ---- */

/* A zone from here to the matching LIBTRACE_END on this thread. */
#define LIBTRACE_BEGIN(name) LIBTRACE_AT_SITE_(begin, name, 0, 0)
#define LIBTRACE_END() LIBTRACE_END_()

/* Zones from here to the end of the scope: plain, with an instance number, and with a count of
 * floating-point operations that also feeds the thread's FLOP/s counter. */
#define LIBTRACE_ZONE(name) LIBTRACE_SCOPE_(__COUNTER__, name, 0, 0)
#define LIBTRACE_REGION(name, instance) \
    LIBTRACE_SCOPE_(__COUNTER__, name, LIBTRACE_HAS_INSTANCE_, instance)
#define LIBTRACE_FLOPS(name, count) LIBTRACE_SCOPE_(__COUNTER__, name, LIBTRACE_HAS_FLOPS_, count)

#define LIBTRACE_INSTANT(name, instance) \
    LIBTRACE_AT_SITE_(instant, name, LIBTRACE_HAS_INSTANCE_, LIBTRACE_CAST_(int64_t, instance))
#define LIBTRACE_COUNTER_SET(name, value) \
    LIBTRACE_AT_SITE_(counter, name, 0, LIBTRACE_CAST_(double, value))
#define LIBTRACE_COUNTER_ADD(name, value) \
    LIBTRACE_AT_SITE_(counter, name, LIBTRACE_ADDS_, LIBTRACE_CAST_(double, value))

/* clang-format off */

/* The sum of the counts of this thread's finished LIBTRACE_FLOPS zones. */
LIBTRACE_CALL_(uint64_t, thread_flops, 0, (void), ())

/* ---- Events at given times. Track 0 is the calling thread; any other number is a track of the
 * process. Times are on libtrace_now's clock, which is CLOCK_BOOTTIME. ---- */

LIBTRACE_CALL_(uint64_t, now, 0, (void), ())
LIBTRACE_ACTION_(event_begin, (uint64_t track, const char *category, const char *name, uint64_t ns),
                 (track, category, name, ns))
LIBTRACE_ACTION_(event_end, (uint64_t track, uint64_t ns), (track, ns))
LIBTRACE_ACTION_(event_complete, (uint64_t track, const char *category, const char *name,
                                  uint64_t start_ns, uint64_t end_ns),
                 (track, category, name, start_ns, end_ns))
LIBTRACE_ACTION_(counter_at, (const char *name, uint64_t ns, double value), (name, ns, value))
LIBTRACE_ACTION_(track_name, (uint64_t track, const char *name), (track, name))

/* ---- Identity. These change only the trace. ---- */

LIBTRACE_ACTION_(thread_name, (const char *name), (name))
LIBTRACE_ACTION_(set_rank, (int rank), (rank))
LIBTRACE_ACTION_(set_time_offset, (int64_t ns), (ns))

/* ---- Capture, for the whole process tree. Calls that can fail return 0 or a negative errno. ---- */

LIBTRACE_CALL_(int, start, -ENOSYS, (const char *tag), (tag))
LIBTRACE_CALL_(int, stop, -ENOSYS, (void), ())
LIBTRACE_CALL_(int, toggle, -ENOSYS, (void), ())
LIBTRACE_CALL_(int, is_active, 0, (void), ())
/* Forgets all that was recorded so far. */
LIBTRACE_CALL_(int, discard, -ENOSYS, (void), ())
/* For the calling thread alone. They nest. */
LIBTRACE_ACTION_(thread_pause, (void), ())
LIBTRACE_ACTION_(thread_resume, (void), ())

/* ---- Results, while running. After a tagged capture, the three reports cover only its tag. ---- */

/* Empty if untraced. */
LIBTRACE_CALL_(const char *, output_path, "", (void), ())
LIBTRACE_CALL_(int, set_output_path, -ENOSYS, (const char *path), (path))
LIBTRACE_CALL_(int, save, -ENOSYS, (int format, const char *path), (format, path))
/* Saves all five formats in a folder, which is created if need be. */
LIBTRACE_CALL_(int, save_all, -ENOSYS, (const char *folder), (folder))
/* Takes the buffer's capacity in `length`, and returns the size there. If that is larger, the result
 * is -ERANGE, and the thread's next call succeeds with that size. A spare byte gets a terminator. */
LIBTRACE_CALL_(int, render, -ENOSYS, (int format, void *buffer, size_t *length),
               (format, buffer, length))

/* clang-format on */

/* Whether the program is being traced. */
LIBTRACE_INLINE_ int libtrace_available(void)
{
    return libtrace_() != LIBTRACE_NULL_;
}

/* ---- What the macros are made of ---- */

#ifdef LIBTRACE_DISABLE
#define LIBTRACE_AT_SITE_(call, name, flags, value) \
    LIBTRACE_CAST_(void, sizeof(name) + sizeof(value))
#define LIBTRACE_SCOPE_(number, name, flags, value) LIBTRACE_AT_SITE_(begin, name, flags, value)
#define LIBTRACE_END_() LIBTRACE_CAST_(void, 0)
#else
LIBTRACE_INLINE_ unsigned libtrace_begin_(struct libtrace_site_ *site, const char *name,
                                          unsigned flags, int64_t value)
{
    const struct libtrace_table_ *table = libtrace_();
    return table ? table->begin(site, name, flags, value) : 0;
}

LIBTRACE_INLINE_ void libtrace_end_(void)
{
    const struct libtrace_table_ *table = libtrace_();
    if (table)
        table->end(0);
}

LIBTRACE_INLINE_ void libtrace_end_scope_(const unsigned *scope)
{
    const struct libtrace_table_ *table = *scope ? libtrace_() : LIBTRACE_NULL_;
    if (table)
        table->end(*scope);
}

LIBTRACE_INLINE_ void libtrace_instant_(struct libtrace_site_ *site, const char *name,
                                        unsigned flags, int64_t instance)
{
    const struct libtrace_table_ *table = libtrace_();
    if (table)
        table->instant(site, name, flags, instance);
}

LIBTRACE_INLINE_ void libtrace_counter_(struct libtrace_site_ *site, const char *name,
                                        unsigned flags, double value)
{
    const struct libtrace_table_ *table = libtrace_();
    if (table)
        table->counter(site, name, flags, value);
}

#define LIBTRACE_SITE_(variable) \
    static struct libtrace_site_ variable = {__FILE__, __func__, __LINE__, 0, LIBTRACE_NULL_}
#define LIBTRACE_FLAGS_(name, flags) \
    LIBTRACE_CAST_(unsigned, (__builtin_constant_p(name) ? LIBTRACE_LITERAL_ : 0) | (flags))
#define LIBTRACE_AT_SITE_(call, name, flags, value)                                     \
    do {                                                                                \
        LIBTRACE_SITE_(libtrace_here_);                                                 \
        libtrace_##call##_(&libtrace_here_, name, LIBTRACE_FLAGS_(name, flags), value); \
    } while (0)
#define LIBTRACE_SCOPE_(number, name, flags, value) \
    LIBTRACE_NUMBERED_SCOPE_(number, name, flags, value)
#define LIBTRACE_NUMBERED_SCOPE_(number, name, flags, value)                   \
    LIBTRACE_SITE_(libtrace_site_##number##_);                                 \
    const unsigned libtrace_scope_##number##_                                  \
        __attribute__((__cleanup__(libtrace_end_scope_), __unused__)) =        \
            libtrace_begin_(&libtrace_site_##number##_, name,                  \
                            LIBTRACE_FLAGS_(name, LIBTRACE_SCOPED_ | (flags)), \
                            LIBTRACE_CAST_(int64_t, value))
#define LIBTRACE_END_() libtrace_end_()
#endif

#ifdef __cplusplus
}
#endif
#endif
