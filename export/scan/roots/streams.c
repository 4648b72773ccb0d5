#include "export/scan/roots/streams.h"

#include <stdio.h>

#include "export/scan/memory/window.h"
#include "symbolize/base/index.h"

struct unlinker {
    struct window window;
    struct range libc; /* its initialized variables, and then the others */
    struct map is_taken;
    range_list taken;
};

static struct range libc_variables(const struct memory *memory, const struct scan_guide *guide)
{
    enum { MOST_BYTES = 128 << 10 }; /* more than it has; other memory may follow them */
    const struct region *region = memory_region_at(memory, (uintptr_t)guide->streams);
    if (!region)
        return (struct range){0};
    bool goes_on = region < VEC_LAST(&memory->regions) && region[1].kind == REGION_VARIABLES;
    return range_within((struct range){region->start, region[goes_on].end},
                        (struct range){0, region->start + MOST_BYTES});
}

static uint64_t read_word(struct unlinker *unlinker, uint64_t address)
{
    return window_word(&unlinker->window, address, address);
}

/* Returns 0 if it has been taken before. */
static uint64_t take_word(struct unlinker *unlinker, uint64_t address)
{
    if ((*map_slot(&unlinker->is_taken, address))++)
        return 0;
    address &= -sizeof address;
    VEC_PUSH(&unlinker->taken, (struct range){address, address + sizeof address});
    return read_word(unlinker, address);
}

/* Returns how many words of a range have this value, and where the last is. */
static size_t find_words(struct unlinker *unlinker, struct range range, uint64_t value,
                         uint64_t *last)
{
    size_t count = 0;
    for (uint64_t at = range.start; at < range.end; at += sizeof at)
        if (window_word(&unlinker->window, at, range.end) == value &&
            !map_get(&unlinker->is_taken, at)) {
            *last = at;
            count++;
        }
    return count;
}

/* At exit libc starts a second list, of the streams whose buffers it has set aside. Its head is the
 * one variable of libc's that points to the last of them, unless libc itself uses that stream. The
 * library keeps the program's own buffers in the same field, and those streams are on no list. */
static void forget_second_head(struct unlinker *unlinker, const stream_list *streams)
{
    uint64_t at = 0;
    size_t count = 0;
    for (size_t i = streams->count; i-- > 0 && !count;) {
        uint64_t stream = streams->items[i].address;
        if (!range_has(unlinker->libc, stream) &&
            read_word(unlinker, stream + offsetof(FILE, _freeres_buf)))
            count = find_words(unlinker, unlinker->libc, stream, &at);
    }
    if (count == 1)
        take_word(unlinker, at);
}

/* A stream of popen's has its table of functions, a pid and the link of a list of its like after
 * it, and then its lock. */
static void unlink_if_command(struct unlinker *unlinker, uint64_t stream)
{
    uint64_t link = stream + sizeof(FILE) + 2 * sizeof link, at;
    if (read_word(unlinker, stream + offsetof(FILE, _lock)) != link + sizeof link)
        return;
    take_word(unlinker, link);
    while (find_words(unlinker, unlinker->libc, stream, &at))
        take_word(unlinker, at);
}

stream_list streams_unlink(struct memory *memory, const struct scan_guide *guide)
{
    struct unlinker unlinker = {.window.memory = memory, .libc = libc_variables(memory, guide)};
    stream_list streams = {0};
    /* No link is taken twice, so a list that loops ends. */
    for (uint64_t link = (uintptr_t)guide->streams, file, at; (file = take_word(&unlinker, link));
         link = file + offsetof(FILE, _chain)) {
        /* From glibc 2.41 on, a stream also points back to its link. */
        if (find_words(&unlinker, (struct range){file, file + sizeof(FILE)}, link, &at))
            take_word(&unlinker, at);
        take_word(&unlinker, file + offsetof(FILE, _freeres_list));
        int fd = (int)read_word(&unlinker, file + offsetof(FILE, _fileno));
        VEC_PUSH(&streams, (struct stream){.address = file, .fd = fd});
    }
    VEC_EACH (stream, &streams)
        unlink_if_command(&unlinker, stream->address);
    forget_second_head(&unlinker, &streams);
    memory->blanks = unlinker.taken;
    ranges_merge(&memory->blanks);
    window_free(&unlinker.window);
    map_free(&unlinker.is_taken);
    return streams;
}
