/* The little that a function's name can be trusted to say. Whether it only passes a request on
 * shows otherwise in its callers: see blame.h. */
#pragma once

enum name_class {
    NAME_OTHER = 1,
    NAME_ALLOCATOR,   /* one of libc's with only a project's prefix: xstrdup, g_malloc0 */
    NAME_CONSTRUCTOR, /* of C++ */
    /* db_lock or lock_table. It only decides whether a function that is known to have returned with
     * a lock held meant to. */
    NAME_LOCK,
};

enum name_class name_classify(const char *function);
