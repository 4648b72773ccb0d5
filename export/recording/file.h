/* A recording, as the command sees it. Traced programs may be writing to it, may have scribbled on
 * it, and may cut it short at any moment: all of that is safe here. */
#pragma once

#include <stddef.h>

#include "export/base/error.h"
#include "preload/format/layout.h"

struct recording_file {
    int fd;
    uint32_t version;
    struct recording_header *header; /* stays where it is */
    char *body;                      /* moves in recording_refresh */
    uint64_t body_bytes;
    bool damaged;
};

/* Takes over the descriptor, also on failure. It is mapped for writing if it was opened so. */
bool recording_open(struct recording_file *file, int fd, const char *name, struct error *error);
bool recording_open_path(struct recording_file *file, const char *path, int access,
                         struct error *error);
/* Another mapping of an open recording, for another thread. It shares the descriptor: never close
 * it. */
bool recording_open_view(struct recording_file *view, const struct recording_file *file);
void recording_close(struct recording_file *file);

/* Maps what has been added. Earlier pointers to records become invalid. */
void recording_refresh(struct recording_file *file);

/* Returns NULL for none, and for a record that is not wholly in the mapped part. */
void *recording_record(const struct recording_file *file, ref where, size_t bytes);

/* Returns a name's bytes, which are not terminated, or NULL. */
const char *recording_name(const struct recording_file *file, ref name, size_t *length);

/* Whether it belongs to another user, who could then have written anything in it. */
bool recording_is_foreign(const struct recording_file *file);

/* Whether the file has been cut short under our mapping. */
bool recording_was_cut(const struct recording_file *file);

struct clock_pair recording_clock_now(const struct recording_file *file);
