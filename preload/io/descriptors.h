/* What each descriptor is, and who opened it. Lock-free. */
#pragma once

#include "preload/thread/thread.h"

/* False in a child of vfork, whose descriptors are not ours, and when I/O is not recorded. */
static inline bool descriptors_tracked(void)
{
    return current->categories >> CATEGORY_IO & 1;
}

/* Returns the descriptor's path, asking the kernel if we did not see it opened; 0 if it is bad. */
ref descriptors_path(struct thread *thread, int fd);

/* `path` may be 0 for unknown, and `row` is the opener's totals. */
void descriptors_opened(int fd, ref path, ref row);
void descriptors_rename(int fd, ref path);

/* Call before the real close, after which another thread may get the number. */
void descriptors_closing(int fd);
void descriptors_closing_range(unsigned first, unsigned last);

/* For a close that happens somewhere inside a longer call: take a mark before, and pass
 * it after. */
uint64_t descriptors_mark(int fd);
void descriptors_closed_since(int fd, uint64_t mark);

/* The absolute form of a path that is relative to a folder's descriptor or to AT_FDCWD. The path
 * must be readable. */
ref descriptors_resolve(struct thread *thread, int folder_fd, const char *path);

void descriptors_folder_changed(void);

/* Before a call in which libc changes folder by itself: from now on, ask each time. */
void descriptors_distrust_folder(void);
