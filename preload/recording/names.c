#include "preload/recording/names.h"

#include <string.h>

#include "preload/base/cache.h"
#include "preload/recording/shortcuts.h"

enum {
    FULL_CHAIN = 8,       /* in the first table; further names go to a second, larger one */
    LONGEST_CHAIN = 1024, /* only a scribbled chain, with a loop, is longer */
};

uint64_t name_hash(const char *text, size_t length)
{
    uint64_t hash = length, word;
    for (; length >= sizeof word; length -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = key_mix(hash, word);
    }
    word = 0;
    memcpy(&word, text, length);
    return key_mix(hash, word);
}

/* Where a search ended: the bucket in which the text belongs, and what its head was. */
struct position {
    _Atomic ref *bucket;
    ref head;
    int length;
};

static ref search(struct position *position, _Atomic ref *bucket, uint32_t hash, const char *text,
                  size_t length)
{
    *position = (struct position){bucket, *bucket, 0};
    for (ref link = position->head; link && position->length < LONGEST_CHAIN; position->length++) {
        struct recorded_name *name = recording_find(link, sizeof *name);
        if (!name)
            break;
        if (name->hash == hash && name->length == length &&
            recording_find(link, sizeof *name + length) && memcmp(name->text, text, length) == 0)
            return link;
        link = name->next;
    }
    return 0;
}

static ref find(struct position *position, uint32_t hash, const char *text, size_t length)
{
    struct recording_header *header = recording.header;
    ref found = search(position, &header->name_buckets[hash % NAME_BUCKETS], hash, text, length);
    _Atomic ref *later =
        found || position->length < FULL_CHAIN
            ? NULL
            : recording_get(&header->later_name_buckets, LATER_NAME_BUCKETS * sizeof *later);
    return later ? search(position, &later[hash % LATER_NAME_BUCKETS], hash, text, length) : found;
}

static ref intern_in_table(uint32_t hash, const char *text, size_t length, bool essential)
{
    struct recording_header *header = recording.header;
    struct position position;
    ref found = find(&position, hash, text, length), added;
    if (found)
        return found;
    size_t bytes = sizeof(struct recorded_name) + length + 1;
    struct recorded_name *name = essential ? recording_allocate_essential(bytes, &added)
                                 : header->name_count < MAX_NAMES
                                     ? recording_allocate(bytes, &added)
                                     : NULL;
    if (!name) {
        header->lost_names++;
        return REF_OTHER;
    }
    header->name_count++;
    name->hash = hash;
    name->length = length;
    memcpy(name->text, text, length);
    do {
        STORE(&name->next, position.head);
        if (atomic_compare_exchange_strong(position.bucket, &position.head, added))
            return added;
    } while (!(found = find(&position, hash, text, length)));
    return found;
}

static ref intern(const char *text, size_t length, bool essential)
{
    uint64_t hash = name_hash(text, length);
    if (!shortcuts_are_wanted())
        return intern_in_table((uint32_t)hash, text, length, essential);
    uint64_t key = key_mix(hash, length); /* in the hash, a first byte can cancel the length */
    ref name = shortcuts_find(key);
    if (!name)
        shortcuts_add(key, name = intern_in_table((uint32_t)hash, text, length, essential));
    return name;
}

ref name_intern(const char *text, size_t length)
{
    return intern(text, length, false);
}

ref name_intern_essential(const char *text, size_t length)
{
    return intern(text, length, true);
}

ref name_intern_string(const char *text)
{
    return name_intern(text, strlen(text));
}

ref name_find(const char *text, size_t length)
{
    struct position position;
    return find(&position, (uint32_t)name_hash(text, length), text, length);
}

const char *name_text(ref name, size_t *length)
{
    const struct recorded_name *record = recording_find(name, sizeof *record);
    if (!record)
        return NULL;
    *length = record->length;
    return recording_find(name, sizeof *record + *length) ? record->text : NULL;
}

COLD uint16_t call_type_register(struct call_type *type)
{
    struct recording_header *header = recording.header;
    struct recorded_call call = {
        .traits = type->traits, .category = type->category, .action = type->action};
    memcpy(call.name, type->name, strnlen(type->name, sizeof type->name));
    uint32_t index = 0, count = header->call_count;
    while (index < count && index < MAX_CALL_NAMES &&
           memcmp(&header->calls[index], &call, sizeof call) != 0)
        index++;
    if (index == count && (index = header->call_count++) < MAX_CALL_NAMES) {
        /* The first letter goes last, so that half an entry matches nothing. */
        memcpy((char *)&header->calls[index] + 1, (char *)&call + 1, sizeof call - 1);
        atomic_thread_fence(memory_order_release);
        header->calls[index].name[0] = call.name[0];
    }
    if (index >= MAX_CALL_NAMES)
        return 0;
    STORE(&type->number, index + 1);
    return index + 1;
}
