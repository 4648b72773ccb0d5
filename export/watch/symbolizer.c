#include "export/watch/symbolizer.h"

#include <malloc.h>

#include "export/jobs/thread.h"
#include "export/proc/clock.h"
#include "export/proc/optional_call.h"
#include "export/proc/room.h"
#include "export/recording/mailbox.h"
#include "export/recording/rights.h"
#include "export/watch/pace.h"
#include "preload/format/sighting.h"

enum {
    FIRST_GAP_NS = 2000000,
    STACK_BYTES = 2 << 20,
    SWEEP_PATIENCE_NS = 250000000, /* a process waits for us, and gives up after a second */
    SWEEP_REST_FACTOR = 50,        /* times what a sweep took */

    /* The room is the program's to grow in. We load up to the first fraction of it, and give all
     * back once we hold the second. */
    LOAD_FRACTION = 16,
    RELEASE_FRACTION = 4,
    TRIFLE_BYTES = 1 << 20,
    SHORTEST_ROOM_GAP_NS = 10000000,
};

static void ring(struct symbolizer *symbolizer)
{
    mailbox_advance(&symbolizer->file.header->mailbox.bell);
}

static void look_at_chain(struct symbolizer *symbolizer, ref where)
{
    const struct recording_file *file = &symbolizer->file;
    const struct stack_record *stack;
    for (int length = 0; length < 2 * STACK_CHAIN_LIMIT && where >= symbolizer->done_below &&
                         (stack = recording_record(file, where, sizeof *stack));
         length++, where = stack->next) {
        uint32_t depth = stack->depth;
        if (depth > MAX_STACK_DEPTH ||
            !recording_record(file, where, sizeof *stack + depth * sizeof *stack->frames))
            return;
        for (uint32_t i = 0; i < depth && !symbolizer->is_pausing; i++)
            code_prepare(&symbolizer->code, file, stack->frames[i]);
    }
}

/* Returns false if a pause has cut it short. */
static bool look_at_new_stacks(struct symbolizer *symbolizer)
{
    recording_refresh(&symbolizer->file);
    const struct recording_header *header = symbolizer->file.header;
    ref end = header->used_bytes / REF_BYTES;
    if (end == symbolizer->done_below)
        return true;
    struct code *code = &symbolizer->code;
    uint64_t share = (room_bytes() + code->held_bytes) / LOAD_FRACTION;
    code_limit_memory(code, share, share);
    for (size_t i = 0; i < STACK_BUCKETS; i++) {
        ref first = atomic_load_explicit(&header->stacks.buckets[i], memory_order_acquire);
        if (!first)
            continue;
        look_at_chain(symbolizer, first);
        if (symbolizer->is_pausing)
            break;
    }
    symbolizer->holds_memory |= code->held_bytes > TRIFLE_BYTES;
    if (symbolizer->is_pausing)
        return false;
    symbolizer->done_below = end;
    return true;
}

/* Returns how long the program would need, at its fastest, to change the answer. */
static uint64_t mind_room(struct symbolizer *symbolizer)
{
    if (!symbolizer->holds_memory && !symbolizer->must_release)
        return LONGEST_GAP_NS;
    uint64_t room = room_bytes(), least_room = symbolizer->code.held_bytes * RELEASE_FRACTION;
    if (room >= least_room && !symbolizer->must_release)
        return SHORTEST_ROOM_GAP_NS + (room - least_room) / FASTEST_GROWTH_BYTES_PER_NS;
    code_unload(&symbolizer->code);
    if (optional_call_allows_madvise())
        malloc_trim(0);
    symbolizer->holds_memory = false;
    if (atomic_exchange(&symbolizer->must_release, false))
        ring(symbolizer);
    return LONGEST_GAP_NS;
}

/* Every stack in a module was recorded before it was unloaded, so one more look finds them all. */
static void sweep(struct symbolizer *symbolizer)
{
    uint32_t asked = symbolizer->sweep.asked;
    if (deleted_files_find(&symbolizer->deleted, &symbolizer->code, &symbolizer->file)) {
        if (!look_at_new_stacks(symbolizer))
            return;
        code_let_go_of_abandoned(&symbolizer->code, &symbolizer->file);
    }
    if (atomic_exchange(&symbolizer->sweep.done, asked) != asked)
        mailbox_wake(&symbolizer->sweep.done);
}

static bool is_due(const struct errand *errand)
{
    return errand->asked != errand->done;
}

/* When each of the thread's tasks comes next. */
struct schedule {
    uint64_t start_ns, stacks_ns, sweep_ns, room_ns;
};

static void do_tasks(struct symbolizer *symbolizer, struct schedule *next, uint64_t now_ns)
{
    struct recording_file *file = &symbolizer->file;
    uint32_t catch_up = symbolizer->catch_up.asked;
    bool is_asked = catch_up != symbolizer->catch_up.done;
    recording_refresh(file);
    rights_lower(file);
    code_open_new_modules(&symbolizer->code, file);
    if (symbolizer->is_watchers)
        *sighting_opened_count(file->header) = symbolizer->code.opened_count;
    if (now_ns >= next->sweep_ns || is_due(&symbolizer->sweep)) {
        uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        sweep(symbolizer);
        uint64_t rest_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * SWEEP_REST_FACTOR;
        next->sweep_ns = now_ns + (rest_ns < LONGEST_GAP_NS ? rest_ns : LONGEST_GAP_NS);
    }
    uint64_t held_bytes = symbolizer->code.held_bytes;
    if (is_asked || (now_ns >= next->stacks_ns && !symbolizer->is_resting))
        look_at_new_stacks(symbolizer);
    if (now_ns >= next->stacks_ns)
        next->stacks_ns = now_ns + pace_gap_ns(FIRST_GAP_NS, now_ns - next->start_ns);
    if (now_ns >= next->room_ns || symbolizer->must_release ||
        held_bytes != symbolizer->code.held_bytes)
        next->room_ns = now_ns + mind_room(symbolizer);
    symbolizer->catch_up.done = catch_up;
}

static void *work(void *context)
{
    struct symbolizer *symbolizer = context;
    _Atomic uint32_t *bell = &symbolizer->file.header->mailbox.bell;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct schedule next = {.start_ns = start_ns, .stacks_ns = start_ns + FIRST_GAP_NS};
    for (;;) {
        while (symbolizer->is_pausing)
            mailbox_wait(&symbolizer->is_pausing, true, LONGEST_GAP_NS);
        uint32_t rung = *bell, caught_up = symbolizer->catch_up.done;
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        pthread_mutex_lock(&symbolizer->lock);
        do_tasks(symbolizer, &next, now_ns);
        pthread_mutex_unlock(&symbolizer->lock);
        if (symbolizer->is_pausing || caught_up != symbolizer->catch_up.done)
            ring(symbolizer);
        mailbox_wait(bell, rung,
                     (next.room_ns < next.stacks_ns ? next.room_ns : next.stacks_ns) - now_ns);
    }
    return NULL;
}

void symbolizer_start(struct symbolizer *symbolizer, const struct recording_file *file,
                      bool is_watchers)
{
    *symbolizer =
        (struct symbolizer){.lock = PTHREAD_MUTEX_INITIALIZER, .is_watchers = is_watchers};
    symbolizer->has_thread = recording_open_view(&symbolizer->file, file) &&
                             thread_start(&symbolizer->thread, work, symbolizer, STACK_BYTES);
}

bool symbolizer_pause(struct symbolizer *symbolizer)
{
    if (is_due(&symbolizer->catch_up))
        return false;
    symbolizer->is_resting = true;
    symbolizer->is_pausing = true;
    return pthread_mutex_trylock(&symbolizer->lock) == 0;
}

void symbolizer_resume(struct symbolizer *symbolizer)
{
    pthread_mutex_unlock(&symbolizer->lock);
    symbolizer->is_pausing = false;
    mailbox_wake(&symbolizer->is_pausing);
}

void symbolizer_end_rest(struct symbolizer *symbolizer)
{
    symbolizer->is_resting = false;
}

bool symbolizer_release_memory(struct symbolizer *symbolizer)
{
    if (!symbolizer->holds_memory || symbolizer->is_pausing)
        return true;
    if (!atomic_exchange(&symbolizer->must_release, true))
        ring(symbolizer);
    return false;
}

void symbolizer_catch_up(struct symbolizer *symbolizer)
{
    if (!symbolizer->has_thread)
        return;
    symbolizer->catch_up.asked++;
    ring(symbolizer);
}

void symbolizer_await_sweep(struct symbolizer *symbolizer)
{
    if (!symbolizer->has_thread)
        return;
    uint32_t done = symbolizer->sweep.done;
    symbolizer->sweep.asked++;
    ring(symbolizer);
    mailbox_wait(&symbolizer->sweep.done, done, SWEEP_PATIENCE_NS);
}

uint64_t symbolizer_awaited_cpu_ns(const struct symbolizer *symbolizer)
{
    bool is_awaited =
        symbolizer->is_pausing || symbolizer->must_release || is_due(&symbolizer->catch_up);
    clockid_t clock;
    return symbolizer->has_thread && is_awaited &&
                   pthread_getcpuclockid(symbolizer->thread, &clock) == 0
               ? clock_ns(clock)
               : 0;
}
