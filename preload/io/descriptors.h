/* What each descriptor is, who opened it, and when it was last used. Lock-free. */
#pragma once

#include "preload/thread/thread.h"

/* False in a child of vfork, whose descriptors are not ours, and when I/O is not recorded. */
static inline bool descriptors_tracked(void)
{
    return current->categories >> CATEGORY_IO & 1;
}

/* NULL if descriptors are not tracked, and for one beyond the table's pages. Those are looked up on
 * each use. */
struct descriptor *descriptors_entry(int fd);

struct known_file {
    ref path;                 /* 0 if the descriptor is bad */
    struct descriptor *entry; /* may be NULL */
};

/* Asks the kernel for the path if we did not see the descriptor opened. */
struct known_file descriptors_look_up(struct thread *thread, int fd);

/* The same, with the usual case inline. For a thread that records I/O. */
static ALWAYS_INLINE struct known_file descriptors_find(struct thread *thread, int fd)
{
    struct descriptors *table = tracer.descriptors;
    if (LIKELY(table && (unsigned)fd < DESCRIPTOR_PAGE_ENTRIES)) {
        struct descriptor *entry = &table->first_page[fd];
        ref path = (ref)LOAD(&entry->state);
        if (LIKELY(path))
            return (struct known_file){path, entry};
    }
    return descriptors_look_up(thread, fd);
}

/* A busy descriptor's row hears of only one use in each step of some microseconds. Touching the
 * row's page for each call would show. */
static ALWAYS_INLINE void descriptors_note_use(struct known_file file, uint64_t time)
{
    uint16_t step = (uint16_t)(time >> image.use_step_bits);
    if (!file.entry || LIKELY(LOAD(&file.entry->use_step) == step))
        return;
    STORE(&file.entry->use_step, step);
    ref row = LOAD(&file.entry->open_file);
    if (row)
        STORE(&((struct open_file_row *)recording_at(row))->last_used, time);
}

/* Looks a descriptor up, notes that it is being used now, and returns its path. */
ref descriptors_path(struct thread *thread, int fd);

/* A poll is waiting for it. `fd` may be any number. */
void descriptors_note_poll(int fd, uint64_t time);

/* Whether an epoll set waits for what its other end may yet send. */
void descriptors_note_watch(int fd, bool is_watched);

/* Asks the kernel, at most once while the descriptor stays open. */
enum file_kind descriptors_kind(int fd);

/* `path` may be 0 for unknown, and `row` is the opener's totals, which have just counted the call.
 */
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

/* For the start of an attach, whatever the calling thread records. */
void descriptors_forget_all(void);
void descriptors_count_older(int fd);
