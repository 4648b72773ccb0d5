#include "export/watch/file_holder.h"

#include "export/jobs/thread.h"
#include "export/proc/clock.h"
#include "export/recording/mailbox.h"
#include "export/watch/pace.h"
#include "preload/format/sighting.h"

enum { FIRST_SPARES_GAP_NS = 20000000, STACK_BYTES = 256 << 10 };

static struct {
    struct symbolizer *symbolizer;
    struct module_files *files;
    struct recording_file file; /* the thread's own view */
} holder;

static void *hold_files(void *unused)
{
    struct recording_file *file = &holder.file;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), next_ns = start_ns;
    for (;;) {
        uint32_t bell = file->header->mailbox.bell;
        /* A program that makes and deletes plug-ins in a loop must not get far ahead of us. */
        if (module_files_pile_up(holder.files, file))
            symbolizer_await_sweep(holder.symbolizer);
        module_files_answer(holder.files, file);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= next_ns) {
            module_files_keep_spares(holder.files, file);
            next_ns = now_ns + pace_gap_ns(FIRST_SPARES_GAP_NS, now_ns - start_ns);
        }
        mailbox_wait(&file->header->mailbox.bell, bell, next_ns - now_ns);
    }
    return unused;
}

static void lock_files(void)
{
    pthread_mutex_lock(&holder.files->lock);
}

static void unlock_files(void)
{
    pthread_mutex_unlock(&holder.files->lock);
}

void file_holder_start(struct symbolizer *symbolizer, const struct recording_file *file)
{
    holder.symbolizer = symbolizer;
    holder.files = &symbolizer->code.files;
    /* A job must not get its copy of the files in the middle of a change. */
    pthread_atfork(lock_files, unlock_files, unlock_files);
    pthread_t thread;
    if (!recording_open_view(&holder.file, file) ||
        !thread_start(&thread, hold_files, NULL, STACK_BYTES))
        sighting_call_stalled(file->header);
}
