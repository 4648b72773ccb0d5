#include "export/watch/ahead.h"

#include <unistd.h>

#include "export/recording/mailbox.h"
#include "export/recording/rights.h"

enum {
    FIRST_GAP_NS = 2000000,
    FIRST_SPARES_GAP_NS = 20000000,
    LONGEST_GAP_NS = 1000000000,
    STACK_BYTES = 2 << 20,
    HOLDER_STACK_BYTES = 256 << 10,
};

static void look_at_chain(struct ahead *ahead, ref where)
{
    const struct stack_record *stack;
    for (int length = 0; length < 2 * STACK_CHAIN_LIMIT && where >= ahead->done_below &&
                         (stack = recording_record(&ahead->file, where, sizeof *stack));
         length++, where = stack->next) {
        uint32_t depth = stack->depth;
        if (depth > MAX_STACK_DEPTH ||
            !recording_record(&ahead->file, where, sizeof *stack + depth * sizeof *stack->frames))
            return;
        size_t count;
        for (uint32_t i = 0; i < depth && !ahead->wanted; i++)
            code_frames_at(&ahead->code, &ahead->file, stack->frames[i], &count);
    }
}

static void look_at_new_stacks(struct ahead *ahead)
{
    const struct recording_header *header = ahead->file.header;
    ref end = header->used_bytes / REF_BYTES;
    for (size_t i = 0; end != ahead->done_below && i < STACK_BUCKETS; i++) {
        if (ahead->wanted)
            return;
        ref first = atomic_load_explicit(&header->stacks.buckets[i], memory_order_acquire);
        if (first)
            look_at_chain(ahead, first);
    }
    ahead->done_below = end;
}

static uint64_t gap_at_age(uint64_t first_gap_ns, uint64_t age_ns)
{
    uint64_t gap_ns = first_gap_ns + age_ns / 8;
    return gap_ns < LONGEST_GAP_NS ? gap_ns : LONGEST_GAP_NS;
}

static void *work(void *context)
{
    struct ahead *ahead = context;
    struct recording_file *file = &ahead->file;
    uint64_t start_ns = recording_clock_now(file).boottime_ns, next_ns = start_ns + FIRST_GAP_NS;
    for (;;) {
        uint32_t bell = file->header->mailbox.bell;
        uint64_t now_ns = recording_clock_now(file).boottime_ns;
        pthread_mutex_lock(&ahead->lock);
        recording_refresh(file);
        rights_lower(file);
        code_open_new_modules(&ahead->code, file);
        file->header->mailbox.modules_opened = ahead->code.opened_count;
        if (now_ns >= next_ns) {
            look_at_new_stacks(ahead);
            next_ns = now_ns + gap_at_age(FIRST_GAP_NS, now_ns - start_ns);
        }
        pthread_mutex_unlock(&ahead->lock);
        mailbox_wait(&file->header->mailbox.bell, bell, next_ns - now_ns);
    }
    return NULL;
}

/* A process may be waiting for this, so it has a thread that no symbols keep busy. */
static void *hold_files(void *context)
{
    struct ahead *ahead = context;
    struct recording_file *file = &ahead->holders_file;
    uint64_t start_ns = recording_clock_now(file).boottime_ns, next_ns = start_ns;
    for (;;) {
        uint32_t bell = file->header->mailbox.bell;
        module_files_answer(&ahead->code.files, file);
        uint64_t now_ns = recording_clock_now(file).boottime_ns;
        if (now_ns >= next_ns) {
            module_files_keep_spares(&ahead->code.files, file);
            next_ns = now_ns + gap_at_age(FIRST_SPARES_GAP_NS, now_ns - start_ns);
        }
        mailbox_wait(&file->header->mailbox.bell, bell, next_ns - now_ns);
    }
    return NULL;
}

static bool start_thread(struct ahead *ahead, void *(*body)(void *), size_t stack_bytes)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    bool started = pthread_create(&thread, &attributes, body, ahead) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void ahead_start(struct ahead *ahead, const struct recording_file *file)
{
    *ahead = (struct ahead){.lock = PTHREAD_MUTEX_INITIALIZER};
    struct error ignored;
    if (!recording_open(&ahead->holders_file, file->fd, "", &ignored) ||
        !start_thread(ahead, hold_files, HOLDER_STACK_BYTES))
        file->header->sightings_stalled = true;
    if (recording_open(&ahead->file, file->fd, "", &ignored))
        start_thread(ahead, work, STACK_BYTES);
}

void ahead_pause(struct ahead *ahead)
{
    ahead->wanted = true;
    pthread_mutex_lock(&ahead->lock);
}

void ahead_resume(struct ahead *ahead)
{
    ahead->wanted = false;
    pthread_mutex_unlock(&ahead->lock);
}
