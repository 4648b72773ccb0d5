#include "preload/thread/rows.h"

#include <string.h>

#include "preload/recording/trie.h"

enum {
    /* Until there are this many rows, nobody looks whether a key is new. */
    FREE_ROWS_IN_PROCESS = 1 << 15,
    FREE_ROWS_IN_TREE = 1 << 18,
    FIRST_ROWS = 16, /* what every process may have, however large the tree */

    /* After that, one use of a shared row in this many wins a row of one's own, up to a quota. So
     * busy keys soon have one. A process with a larger heap has a larger quota. */
    LOTTERY_ODDS = 64,
    THREAD_QUOTA_ROWS = 128,
    PROCESS_QUOTA_ROWS = 256,
    HEAP_BYTES_PER_QUOTA_ROW = 64 << 10,
};

static ref new_row(struct thread *thread, const struct row_wish *wish, enum row_sharing sharing)
{
    struct recording_header *header = recording.header;
    ref where;
    struct row *row = recording_allocate(row_bytes(wish->kind, wish->tag), &where);
    if (!row)
        return 0;
    *row = (struct row){.stack = wish->stack,
                        .owner = sharing == ROW_OF_THREAD ? thread->slot_ref : tracer.process_ref,
                        .generation = thread->scope.generation,
                        .tag = wish->tag,
                        .kind = wish->kind,
                        .sharing = sharing};
    if (wish->describe)
        wish->describe(row, wish->facts);
    if (sharing == ROW_OF_THREAD) {
        row->next = LOAD(&thread->slot->rows);
        PUBLISH(&thread->slot->rows, where);
        cache_add(&thread->rows, (struct cache_entry){.key = wish->key, .first = where});
    } else {
        recording_link(sharing == ROW_OF_TREE ? &header->rows : &tracer.process->rows, &row->next,
                       where);
    }
    /* Only rough counts are needed, so a race may lose one. */
    STORE(&tracer.row_count, LOAD(&tracer.row_count) + (sharing != ROW_OF_TREE));
    if (LOAD(&header->row_count) < FREE_ROWS_IN_TREE)
        STORE(&header->row_count, LOAD(&header->row_count) + 1);
    return where;
}

/* The loser of a race leaves an empty row behind. */
static ref shared_row(struct thread *thread, const struct row_wish *wish, _Atomic ref *place,
                      enum row_sharing sharing)
{
    ref where = *place, added = where ? 0 : new_row(thread, wish, sharing);
    if (added && atomic_compare_exchange_strong(place, &where, added))
        where = added;
    const struct row *row = recording_find(where, row_bytes(wish->kind, wish->tag));
    return row && row->kind == wish->kind && row->sharing == sharing ? where : 0;
}

static bool wins(struct thread *thread, const struct row_wish *wish, _Atomic uint32_t *won,
                 uint64_t quota)
{
    if (LOAD(won) >= quota)
        return false;
    thread->lottery = key_mix(thread->lottery, wish->key);
    return ((wish->flags & WISH_WEIGHTY) || thread->lottery % LOTTERY_ODDS == 0) && ++*won;
}

static uint64_t key_in_tree(uint64_t key)
{
    uint64_t name[2];
    memcpy(name, tracer.process->name, sizeof name);
    return key_mix(key_mix(key_mix(key, name[0]), name[1]), (uint32_t)tracer.process->rank);
}

static bool may_be_new(const struct row_wish *wish)
{
    _Atomic uint32_t *count = &recording.header->object_row_count;
    return !(wish->flags & WISH_BY_OBJECT) || (LOAD(count) < MAX_OBJECT_ROWS && ++*count);
}

/* For a key that this process does not know. Returns false if the process may have a row for it. */
static bool find_in_tree(struct thread *thread, const struct row_wish *wish, uint64_t key,
                         ref *result)
{
    struct recording_header *header = recording.header;
    *result = REF_OTHER;
    if (wish->flags & WISH_IN_PROCESS)
        return false;
    uint32_t rows = LOAD(&tracer.row_count);
    /* The few processes that grow large while the tree is small are spared its index for good. */
    if (tracer.grew_first || LOAD(&header->row_count) < FREE_ROWS_IN_TREE) {
        if (rows >= FREE_ROWS_IN_PROCESS && !tracer.grew_first)
            tracer.grew_first = true;
        return !may_be_new(wish);
    }
    _Atomic ref *place = trie_find(&header->index, key = key_in_tree(key));
    if (!place) {
        if (!may_be_new(wish))
            return true;
        trie_add(&header->index, key);
        return false;
    }
    uint64_t quota =
        PROCESS_QUOTA_ROWS + tracer.process->heap_peak_bytes / HEAP_BYTES_PER_QUOTA_ROW;
    /* One with very many rows may have added the key itself. */
    if (rows < FIRST_ROWS || rows >= FREE_ROWS_IN_PROCESS ||
        wins(thread, wish, &tracer.rows_won, quota))
        return false;
    *result = shared_row(thread, wish, place, ROW_OF_TREE);
    return true;
}

NOINLINE ref rows_get(struct thread *thread, const struct row_wish *wish)
{
    INVARIANT(thread->state == THREAD_BUSY && !rows_own(thread, wish->key));
    uint64_t key = key_mix(wish->key, thread->scope.generation);
    _Atomic ref *index = &tracer.process->index, *place;
    if (wish->flags & WISH_ONE_ROW)
        return (place = trie_add(index, key)) ? shared_row(thread, wish, place, ROW_OF_PROCESS) : 0;
    bool is_crowded = !single_threaded() && LOAD(&tracer.row_count) >= FREE_ROWS_IN_PROCESS;
    if (is_crowded && (place = trie_find(index, key)))
        return wins(thread, wish, &thread->rows_won, THREAD_QUOTA_ROWS)
                   ? new_row(thread, wish, ROW_OF_THREAD)
                   : shared_row(thread, wish, place, ROW_OF_PROCESS);
    ref result;
    if (find_in_tree(thread, wish, key, &result))
        return result;
    if (is_crowded)
        trie_add(index, key);
    return new_row(thread, wish, ROW_OF_THREAD);
}
