#include "preload/attach/fresh_start.h"

#include <string.h>

#include "preload/blocks/blocks.h"
#include "preload/calls/sampler.h"
#include "preload/format/history.h"
#include "preload/io/descriptors.h"
#include "preload/memory/mappings.h"
#include "preload/process/root.h"
#include "preload/process/startup.h"
#include "preload/process/usage.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"
#include "preload/stacks/modules.h"
#include "preload/thread/registry.h"

/* What was found out about the process, and is not found out again. */
enum { LASTING_FLAGS = UNSEEN_PYTHON_HEAP | UNSEEN_STDIO | UNSEEN_NAMESPACE | PYTHON_UNKNOWN };

void fresh_start_let_go(void)
{
    sampler_stop_all();
    blocks_forget_all();
    mappings_forget_all();
}

static void empty_slot(struct thread *thread)
{
    thread->slot->tid = thread->slot->ended_tid = 0;
    thread->slot->pending_count = thread->pending_count = 0;
    thread->slot->held.count = 0;
    thread->small_limit = thread->sample_at = 0;
    thread->stratum_end = thread->slot->small_bytes;
    thread->slot->rows = thread->slot_ref + offsetof(struct slot, other_heap) / REF_BYTES;
    thread->rows_won = 0;
    thread->budget.time = NULL;
}

bool fresh_start_threads(void)
{
    for (struct thread *thread = registry_all(); thread; thread = thread->next) {
        if (thread->state == THREAD_BUSY)
            return false;
        thread->state = THREAD_DETACHED;
        empty_slot(thread);
        if (thread->for_handlers)
            empty_slot(thread->for_handlers);
    }
    modules_forget();
    return true;
}

/* Each thread's walker and the ring have been made to fit the first settings. */
static void take_settings(struct recording_header *header, struct settings settings)
{
    settings.stack_depth = header->settings.stack_depth;
    settings.buffer_bytes = header->settings.buffer_bytes;
    settings.unwinder = UNWINDER_FAST;
    header->settings = settings;
}

/* A new generation makes each thread forget its rows. */
static void empty_header(struct recording_header *header)
{
    union scope scope = recording_scope(header);
    header->scope = (union scope){{scope.generation + 1, 0, header->settings.paused}}.all;
    header->was_paused = header->settings.paused;
    header->exact_budget = header->settings.sample_interval_bytes ? EXACT_SMALL_ALLOCATIONS : 0;
    header->last_exit = header->last_switch = header->hangs = header->first_scan = 0;
    header->rows = header->index = header->row_count = header->object_row_count = 0;
    header->lost_events = header->lost_stacks = header->lost_calls = header->lost_threads = 0;
    header->sightings_stalled = header->output_changed = false;
}

static void empty_process(struct recorded_process *process)
{
    struct recorded_process old = *process;
    *process = (struct recorded_process){.slots = old.slots,
                                         .pid = old.pid,
                                         .pid_namespace = old.pid_namespace,
                                         .rank = -1,
                                         .start = clock_ticks(),
                                         .flags = (old.flags & LASTING_FLAGS) | FIRST_RUN,
                                         .written_bytes = old.written_bytes};
    process->heap_stamp.period = history_period(0, 0);
    process->heap_stamp.epoch = old.heap_stamp.epoch + 1;
    tracer.thread_times = tracer.stalls = tracer.row_count = tracer.rows_won = 0;
    tracer.tree_heap_bytes = 0;
    tracer.longest_stall_ns = tracer.fork_ticks = 0;
}

void fresh_start_recording(const struct attach_request *request)
{
    struct recording_header *header = recording.header;
    struct recorded_process *process = tracer.process;
    take_settings(header, request->settings);
    empty_header(header);
    empty_process(process);
    header->last_process = header->root = tracer.process_ref;
    process->outer_pid = header->root_pid = request->outer_pid;
    header->root_pid_namespace = request->outer_pid_namespace;
    header->proc_device = request->outer_proc_device;
    memcpy(process->name, request->name, sizeof process->name);
    memcpy(process->first_name, request->name, sizeof process->name);
    process->command_line =
        name_intern_essential(request->command_line, strlen(request->command_line));
    root_start_clock(header, clock_read_pair());
    startup_adopt_settings();
}

static void count_open_descriptors(const struct attach_request *request)
{
    for (size_t i = 0; i < sizeof request->open_descriptors / sizeof(uint64_t); i++)
        for (uint64_t left = request->open_descriptors[i]; left; left &= left - 1)
            descriptors_count_older((int)i * 64 + __builtin_ctzll(left));
}

void fresh_start_counting(const struct attach_request *request)
{
    struct recording_header *header = recording.header;
    struct recorded_process *process = tracer.process;
    /* With all of them counted, a pool that is renewed does not seem to grow. */
    tracer.inherited_descriptors = 0;
    descriptors_forget_all();
    process->open_files = 0;
    if (image.categories >> CATEGORY_IO & 1)
        count_open_descriptors(request);
    process->start_open_files = (int32_t)process->open_files;
    image.start.rss_bytes = start_status_read().rss_bytes;
    root_start_clock(header, clock_read_pair());
    header->discarded_before = process->start = header->first_clock.ticks;
    usage_note_start(process);
}
