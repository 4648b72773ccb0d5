/* What a function's name says about whether it only passes a request on. */
#pragma once

enum name_class {
    NAME_SPECIFIC = 1, /* it says something about the program: parse_order, Cache::insert */
    NAME_PLUMBING,     /* it does not: buf_append, write_all, db_lock */
    NAME_CONSTRUCTOR,
    NAME_ALLOCATOR, /* it is named after one of libc's allocators: g_malloc0, xstrdup */
};

enum name_class name_classify(const char *function);
