#include "export/watch/ahead.h"

#include <unistd.h>

#include "export/recording/rights.h"
#include "export/watch/mailbox.h"

enum {
    FIRST_GAP_NS = 2000000,
    LONGEST_GAP_NS = 1000000000,
    STACK_BYTES = 2 << 20,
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
            uint64_t gap_ns = FIRST_GAP_NS + (now_ns - start_ns) / 8;
            next_ns = now_ns + (gap_ns < LONGEST_GAP_NS ? gap_ns : LONGEST_GAP_NS);
        }
        pthread_mutex_unlock(&ahead->lock);
        mailbox_wait(&file->header->mailbox.bell, bell, next_ns - now_ns);
    }
    return NULL;
}

void ahead_start(struct ahead *ahead, const struct recording_file *file)
{
    *ahead = (struct ahead){.lock = PTHREAD_MUTEX_INITIALIZER};
    struct error ignored;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (recording_open(&ahead->file, file->fd, "", &ignored))
        pthread_create(&thread, &attributes, work, ahead);
    pthread_attr_destroy(&attributes);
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
