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
    ACTION_SHARED_LOCK, /* waits for a lock that processes share */
    ACTION_FUTEX_LOCK,  /* waits as Rust's locks do; the holder's stack may be that of its unlock */
    /* Waits for a lock whose holder waits for a reader, to write to that reader too. Without the
     * lock, it would wait for as long in the write. */
    ACTION_AWAIT_READER,
    ACTION_COUNT,
};

/* What the descriptor or the path of an I/O call stands for. Of two for one call, the later holds.
 */
enum file_kind {
    FILE_UNKNOWN,
    FILE_PRESUMED, /* it has a path; its calls were few and never slept, so nobody asked further */
    FILE_STORED,   /* a regular file, a folder or a disk */
    FILE_KERNEL,   /* the kernel makes up its contents, as under /proc and /sys */
    FILE_ENDLESS,  /* /dev/null, /dev/zero, /dev/urandom and their like */
    FILE_CODE_MAP, /* a stored file in which a runtime lists its generated code for profilers */
    /* From here on, somebody at the other end sets the pace. */
    FILE_UNTOLD, /* it has no path, and a sandbox kept the kernel from telling more */
    FILE_DEVICE, /* a terminal, or any other character device */
    FILE_PIPE,   /* with or without a name */
    FILE_STREAM_SOCKET,
    FILE_MESSAGE_SOCKET, /* it keeps each message apart, as UDP does */
    FILE_EVENTS,         /* a timer, an eventfd, inotify and their like */
    FILE_KINDS,
};

/* What else the findings need to know about a call. Its hook says so. */
enum call_trait {
    TRAIT_TIMED = 1,         /* it gives up at a deadline */
    TRAIT_ACCEPTS = 2,       /* it takes a connection, and fails whenever there is none */
    TRAIT_REMOVES = 4,       /* it removes or renames its path */
    TRAIT_AWAITS_SIGNAL = 8, /* only another thread can end it */
    TRAIT_NESTED = 16,       /* libc made it as a step of another call, such as a lookup */
    TRAIT_BORN_UNDER = 32,   /* a thread's first wait for a mutex that was held to create it */
    TRAIT_HANDS_OVER = 64, /* it passes on a lock that threads take in turns, as they do the GIL */
    TRAIT_AWAITS_POST = 128, /* only another thread, or a signal handler, can end it */
};

static inline const char *category_name(enum category category)
{
    static const char *const names[CATEGORY_COUNT] = {"heap", "mmap",   "io",   "lock",
                                                      "wait", "thread", "user", "libtrace"};
    return names[category];
}
