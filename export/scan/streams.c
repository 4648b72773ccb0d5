#include "export/scan/streams.h"

#include <stdio.h>

#include "export/scan/libc.h"

static uint64_t take_word(const struct memory *memory, uint64_t address)
{
    uint64_t *word = memory_at(memory, address), value = word ? *word : 0;
    if (word)
        *word = 0;
    return value;
}

/* At exit libc starts a second list, of the streams whose buffers it has set aside. Its head is the
 * one variable of libc's that points to the last of them, unless libc itself uses that stream. */
static void forget_second_head(const struct memory *memory, struct range libc, uint64_t stream)
{
    uint64_t found = 0, count = 0;
    for (uint64_t at = libc.start; stream && at < libc.end; at += sizeof at)
        if (memory_word(memory, at) == stream && ++count)
            found = at;
    if (count == 1)
        take_word(memory, found);
}

/* A stream of popen's has its table of functions, a pid and the link of a list of its like after
 * it, and then its lock. */
static void unlink_if_command(const struct memory *memory, struct range libc, uint64_t stream)
{
    uint64_t link = stream + sizeof(FILE) + 2 * sizeof link;
    if (memory_word(memory, stream + offsetof(FILE, _lock)) != link + sizeof link)
        return;
    take_word(memory, link);
    for (uint64_t at = libc.start; at < libc.end; at += sizeof at)
        if (memory_word(memory, at) == stream)
            take_word(memory, at);
}

stream_list streams_unlink(const struct memory *memory, const struct scan_guide *guide)
{
    struct range libc = libc_variables(memory, guide);
    stream_list streams = {0};
    uint64_t last_set_aside = 0;
    /* Each link is cleared as it is followed, so a list that loops ends. */
    for (uint64_t link = (uintptr_t)guide->streams, file; (file = take_word(memory, link));
         link = file + offsetof(FILE, _chain)) {
        /* From glibc 2.41 on, a stream also points back to its link. */
        for (uint64_t at = file; at < file + sizeof(FILE); at += sizeof at)
            if (memory_word(memory, at) == link)
                take_word(memory, at);
        take_word(memory, file + offsetof(FILE, _freeres_list));
        if (memory_word(memory, file + offsetof(FILE, _freeres_buf)))
            last_set_aside = file;
        int fd = (int)memory_word(memory, file + offsetof(FILE, _fileno));
        VEC_PUSH(&streams, (struct stream){.address = file, .fd = fd});
    }
    VEC_EACH (stream, &streams)
        unlink_if_command(memory, libc, stream->address);
    forget_second_head(memory, libc, last_set_aside);
    return streams;
}
