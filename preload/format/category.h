/* The kinds of event. Recordings and traces store these numbers: only append. */
#pragma once

enum category {
    CATEGORY_HEAP,
    CATEGORY_MMAP,
    CATEGORY_IO,
    CATEGORY_LOCK,
    CATEGORY_WAIT,
    CATEGORY_THREAD,
    CATEGORY_USER,
    CATEGORY_LIBTRACE,
    CATEGORY_COUNT,
};

/* What a call does, as far as totals care. */
enum action {
    ACTION_OTHER,
    ACTION_OPEN,   /* a descriptor for a path */
    ACTION_CREATE, /* any other new descriptor: a duplicate, a pipe, a socket */
    ACTION_CLOSE,
    ACTION_READ,
    ACTION_WRITE,
    ACTION_SYNC,
    ACTION_MAP,
    ACTION_COUNT,
};

static inline const char *category_name(enum category category)
{
    static const char *const names[CATEGORY_COUNT] = {"heap", "mmap",   "io",   "lock",
                                                      "wait", "thread", "user", "libtrace"};
    return names[category];
}
