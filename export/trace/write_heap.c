/* Each process's heap profile, as two cumulative dumps: at its peak and at its end. */
#include "export/trace/sequence.h"

enum { SAMPLES_PER_PACKET = 2048 };

/* The order in which sites are written, and the key by which they are merged. */
struct site_key {
    uint64_t process_ns;
    process_id process;
    stack_id stack; /* `same_frames`: Perfetto rejects two samples with equal frames */
    const struct model_heap_site *site;
};

struct heap_writer {
    struct writer *writer;
    uint64_t next_index; /* Perfetto checks that these count up, after sorting packets by time */
    VEC(struct model_heap_site) sites; /* of the process in hand */
    VEC(Pf__HeapSample) samples;       /* of the packet in hand */
};

static int compare_keys(const void *left, const void *right)
{
    const struct site_key *a = left, *b = right;
    if (a->process_ns != b->process_ns)
        return COMPARE(a->process_ns, b->process_ns);
    return a->process != b->process ? COMPARE(a->process, b->process) : COMPARE(a->stack, b->stack);
}

/* v58 hides live bytes that have no live block, which rounded estimates can lack. */
static void keep_live_bytes_visible(struct heap_flow *flow)
{
    if (flow->allocated_bytes > flow->freed_bytes && flow->allocations <= flow->frees)
        flow->allocations = flow->frees + 1;
}

/* Gathers the sites of the first key's process, and returns how many keys that took. */
static size_t merge_sites(struct heap_writer *heap, const struct site_key *keys, size_t count)
{
    size_t taken = 0;
    heap->sites.count = 0;
    for (; taken < count && keys[taken].process == keys[0].process; taken++) {
        if (!taken || keys[taken].stack != keys[taken - 1].stack)
            VEC_PUSH(&heap->sites, (struct model_heap_site){.stack = keys[taken].stack});
        row_add(heap_site_fields, VEC_LAST(&heap->sites), keys[taken].site);
    }
    VEC_EACH (site, &heap->sites) {
        keep_live_bytes_visible(&site->at_peak);
        keep_live_bytes_visible(&site->at_end);
        if (site->at_end.allocations < site->at_peak.allocations)
            site->at_end.allocations = site->at_peak.allocations;
    }
    return taken;
}

static void flush_samples(struct heap_writer *heap, process_id process, uint64_t time_ns, bool peak)
{
    struct writer *writer = heap->writer;
    const struct model *model = writer->model;
    Pf__HeapSample *pointers[SAMPLES_PER_PACKET];
    for (size_t i = 0; i < heap->samples.count; i++)
        pointers[i] = &heap->samples.items[i];
    Pf__ProcessHeapSamples dump = PF__PROCESS_HEAP_SAMPLES__INIT;
    dump.pid = (uint32_t)model->processes.items[process].timeline_pid;
    dump.heap_name = "libc.malloc";
    dump.timestamp = time_ns + model->run.monotonic_offset_ns;
    if (peak) /* Otherwise its slice would start with the trace, before the process. */
        SET(&dump, start_timestamp,
            model->processes.items[process].start_ns + model->run.monotonic_offset_ns);
    dump.n_samples = heap->samples.count;
    dump.samples = pointers;

    Pf__ProfilePacket profile = PF__PROFILE_PACKET__INIT;
    profile.index = heap->next_index++;
    profile.n_process_dumps = 1;
    profile.process_dumps = (Pf__ProcessHeapSamples *[]){&dump};
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.profile_packet = &profile;
    /* The dump shows at its own time. The packet's only decides who has the pid, and at the end of
     * an image that called exec, that is already the next one. */
    writer_put_packet(writer, SEQUENCE_MAIN, writer->tenures[process].first_ns, &packet);
    heap->samples.count = 0;
}

static void write_dump(struct heap_writer *heap, process_id process, uint64_t time_ns, bool peak)
{
    VEC_EACH (site, &heap->sites) {
        const struct heap_flow *flow = peak ? &site->at_peak : &site->at_end;
        if (peak && !flow->allocations)
            continue;
        if (heap->samples.count == SAMPLES_PER_PACKET)
            flush_samples(heap, process, time_ns, peak);
        Pf__HeapSample sample = PF__HEAP_SAMPLE__INIT;
        sample.callstack_id = site->stack;
        sample.self_allocated = flow->allocated_bytes;
        sample.self_freed = flow->freed_bytes;
        sample.alloc_count = flow->allocations;
        sample.free_count = flow->frees;
        VEC_PUSH(&heap->samples, sample);
    }
    flush_samples(heap, process, time_ns, peak);
}

static void write_dumps(struct heap_writer *heap, process_id id)
{
    const struct model_process *process = &heap->writer->model->processes.items[id];
    uint64_t end_ns = clamp_ns(process->end_ns, process->start_ns + 1, UINT64_MAX);
    write_dump(heap, id, clamp_ns(process->heap.peak_ns, process->start_ns, end_ns - 1), true);
    write_dump(heap, id, end_ns, false);
}

void write_heap_profiles(struct writer *writer, struct sequence *sequence)
{
    const struct model *model = writer->model;
    VEC(struct site_key) keys = {0};
    uint64_t last_packet_ns = 0;
    for (size_t i = 0; i < model->totals.heap_sites.count; i++) {
        const struct model_heap_site *site = &model->totals.heap_sites.items[i];
        struct site_key key = {writer->tenures[site->process].first_ns, site->process,
                               model->stacks.items[site->stack].same_frames, site};
        VEC_PUSH(&keys, key);
        sequence_intern_stack(sequence, key.stack);
        if (key.process_ns > last_packet_ns)
            last_packet_ns = key.process_ns;
    }
    sequence_flush(sequence);
    VEC_SORT(&keys, compare_keys);

    struct heap_writer heap = {.writer = writer};
    for (size_t at = 0; at < keys.count;) {
        process_id process = keys.items[at].process;
        at += merge_sites(&heap, keys.items + at, keys.count - at);
        write_dumps(&heap, process);
    }
    write_source_lines(writer, sequence, last_packet_ns);
    VEC_FREE(&heap.sites);
    VEC_FREE(&heap.samples);
    VEC_FREE(&keys);
}
