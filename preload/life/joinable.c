#include "preload/life/joinable.h"

#include "preload/recording/clock.h"
#include "preload/recording/trie.h"
#include "preload/thread/rows.h"

/* libc uses a handle again once its thread is reaped, so a healthy process has few rows. */
static struct joinable_row *row_of(pthread_t handle)
{
    _Atomic ref *place = trie_add(&tracer.process->index, key_mix(ROW_JOINABLE, handle));
    ref where = place ? *place : 0, added;
    struct joinable_row *row = place && !where ? recording_allocate(sizeof *row, &added) : NULL;
    if (row) {
        row->head = (struct row){
            .owner = tracer.process_ref, .kind = ROW_JOINABLE, .sharing = ROW_OF_PROCESS};
        recording_link(&tracer.process->rows, &row->head.next, added);
        if (atomic_compare_exchange_strong(place, &where, added))
            where = added;
    }
    return recording_find(where, sizeof *row);
}

static void count_end(struct thread *thread)
{
    struct row_wish wish = {.key = row_key(ROW_ENDED_THREADS, 0, thread->started_by, 0),
                            .stack = thread->started_by,
                            .kind = ROW_ENDED_THREADS,
                            .flags = WISH_ONE_ROW};
    ref where = rows_get(thread, &wish);
    if (where)
        ((struct ended_threads_row *)recording_at(where))->count++;
}

void joinable_note_end(struct thread *thread)
{
    if (!thread->started_by)
        return;
    count_end(thread);
    struct joinable_row *row = thread->is_born_detached ? NULL : row_of(pthread_self());
    if (!row)
        return;
    row->head.stack = thread->started_by;
    row->head.generation = thread->scope.generation;
    row->ended = clock_ticks();
    row->stack_bytes = thread->stack_bytes;
    row->unreaped++;
}

void joinable_note_reaped(pthread_t handle)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct joinable_row *row = row_of(handle);
    if (row)
        row->unreaped--;
    thread_leave(thread);
}
