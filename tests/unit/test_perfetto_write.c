/* The rules that Perfetto imposes on a trace, and mostly does not report when broken. */
#include <errno.h>
#include <zlib.h>

#include "symbolize/base/memory.h"
#include "tests/model/sample_model.h"
#include "tests/model/trace_file.h"

/* Last, because Check defines a macro named fail. */
#include "tests/check_main.h"

enum { PERFETTO_CHUNK_LIMIT = 512 * 1024 };

static struct model model;
static VEC(Pf__Trace *) chunks;
static VEC(Pf__TracePacket *) packets;

/* A test prints what it finds, and compares that text as a whole. */
static char found[1024];
#define FOUND(...) snprintf(found + strlen(found), sizeof found - strlen(found), __VA_ARGS__)

static void set_up(void)
{
    found[0] = '\0';
    model_init(&model);
    sample_model_build(&model);
}

static void tear_down(void)
{
    VEC_EACH (chunk, &chunks)
        pf__trace__free_unpacked(*chunk, NULL);
    VEC_FREE(&chunks);
    VEC_FREE(&packets);
    model_free(&model);
}

/* NOLINTBEGIN(bugprone-sizeof-expression): these arrays do hold pointers. */
static void unpack(const uint8_t *data, size_t size)
{
    static uint8_t inflated[PERFETTO_CHUNK_LIMIT];
    Pf__Trace *trace = pf__trace__unpack(NULL, size, data);
    ck_assert_ptr_nonnull(trace);
    VEC_PUSH(&chunks, trace);
    for (size_t i = 0; i < trace->n_packet; i++) {
        ProtobufCBinaryData bytes = trace->packet[i]->compressed_packets;
        if (!bytes.len) {
            VEC_PUSH(&packets, trace->packet[i]);
            continue;
        }
        uLongf length = sizeof inflated;
        ck_assert_int_eq(uncompress(inflated, &length, bytes.data, bytes.len), Z_OK);
        unpack(inflated, length);
    }
}
/* NOLINTEND(bugprone-sizeof-expression) */

static void write_and_unpack(void)
{
    struct trace trace = trace_of(&model);
    unpack((uint8_t *)trace.data, trace.size);
    free(trace.data);
}

static int to_ms(uint64_t time_ns)
{
    return (int)((time_ns - SAMPLE_START_NS) / 1000000);
}

START_TEST(begins_and_ends_at_equal_times_are_in_nesting_order)
{
    write_and_unpack();
    VEC_EACH (packet, &packets) {
        const Pf__TrackEvent *event = (*packet)->track_event;
        if (event && event->type != TRACK_EVENT_COUNTER &&
            (*packet)->trusted_packet_sequence_id == SEQUENCE_MAIN)
            FOUND("%c%d ", " BEI"[event->type], to_ms((*packet)->timestamp));
    }
    ck_assert_str_eq(found, "B5 B5 E5 E10 B10 E15 I20 B8 I29 E30 B70 ");
}
END_TEST

static void print_dump(const Pf__ProcessHeapSamples *dump)
{
    FOUND("at %d:", to_ms(dump->timestamp - model.run.monotonic_offset_ns));
    for (size_t i = 0; i < dump->n_samples; i++) {
        const Pf__HeapSample *sample = dump->samples[i];
        FOUND(" %d=%d/%d-%d/%d", (int)sample->callstack_id, (int)sample->self_allocated,
              (int)sample->alloc_count, (int)sample->self_freed, (int)sample->free_count);
    }
}

START_TEST(each_image_gets_two_cumulative_dumps_while_it_has_the_pid)
{
    write_and_unpack();
    VEC_EACH (packet, &packets) {
        const Pf__ProfilePacket *profile = (*packet)->profile_packet;
        if (!profile)
            continue;
        FOUND("#%d sent %d ", (int)profile->index, to_ms((*packet)->timestamp));
        print_dump(profile->process_dumps[0]);
        FOUND("\n");
    }
    ck_assert_str_eq(found, "#0 sent 0 at 20: 1=1000/3-0/0\n"
                            "#1 sent 0 at 50: 1=1400/4-1200/3 4=100/2-0/1\n"
                            "#2 sent 50 at 89: 1=64/1-0/0\n"
                            "#3 sent 50 at 90: 1=64/1-0/0\n");
}
END_TEST

START_TEST(only_frames_of_the_heap_get_symbols_each_at_its_own_address)
{
    write_and_unpack();
    VEC_EACH (packet, &packets) {
        const Pf__ModuleSymbols *symbols = (*packet)->module_symbols;
        if ((*packet)->profile_packet)
            ck_assert_str_eq(found, "");
        for (size_t i = 0; symbols && i < symbols->n_address_symbols; i++) {
            const Pf__AddressSymbols *address = symbols->address_symbols[i];
            ck_assert_uint_ge((*packet)->timestamp, SAMPLE_EXEC_NS);
            ck_assert_uint_gt(symbols->build_id.len, 0);
            FOUND("%s %llx %s:%u\n", symbols->path, (unsigned long long)address->address,
                  address->lines[0]->function_name, address->lines[0]->line_number);
        }
    }
    ck_assert_str_eq(found, "/bin/app 100 main:90\n/bin/app 1000000000200 parse:12\n"
                            "/bin/app 200 load:30\n/libbare.so 400 plugin:7\n");
}
END_TEST

static void print_stack(uint32_t sequence, uint64_t iid)
{
    VEC_EACH (packet, &packets) {
        const Pf__InternedData *data = (*packet)->interned_data;
        if (!data || (*packet)->trusted_packet_sequence_id != sequence)
            continue;
        for (size_t i = 0; i < data->n_callstacks; i++) {
            const Pf__Callstack *stack = data->callstacks[i];
            for (size_t depth = 0; stack->iid == iid && depth < stack->n_frame_ids; depth++)
                FOUND("%s;",
                      model_string(&model, model.frames.items[stack->frame_ids[depth]].function));
        }
    }
}

START_TEST(flame_graphs_weigh_the_totals_within_each_images_life)
{
    write_and_unpack();
    VEC_EACH (item, &packets) {
        const Pf__TracePacket *packet = *item;
        if (packet->trace_packet_defaults)
            FOUND("\n%s: ", packet->trace_packet_defaults->stack_sample_defaults->source);
        if (!packet->stack_sample)
            continue;
        print_stack(packet->trusted_packet_sequence_id, packet->stack_sample->callstack_iid);
        FOUND("%d@%d ", (int)packet->stack_sample->primary_weight, to_ms(packet->timestamp));
    }
    ck_assert_str_eq(found, "\nunreachable: main;load;parse;200@0 "
                            "\nfile_io: main;load;parse;400@49 main;store;50@60 main;store;50@60 "
                            "\nlock_wait: main;store;9000@49 main;load;parse;500@49 "
                            "\nother_wait: [truncated];plugin;70@49 ");
}
END_TEST

START_TEST(a_track_is_announced_before_its_first_event)
{
    model.threads.items[2].start_ns = SAMPLE_START_NS + 9000000;
    model.threads.items[3].start_ns = 0;
    model.processes.items[2].pid = 1;
    write_and_unpack();
    VEC_EACH (packet, &packets) {
        const Pf__TrackDescriptor *track = (*packet)->track_descriptor;
        if (track)
            FOUND("%s@%d, ",
                  track->process  ? track->process->process_name
                  : track->thread ? track->thread->thread_name
                                  : track->name,
                  to_ms((*packet)->timestamp));
    }
    ck_assert_str_eq(
        found, "server@0, helper (rank 2) (pid 1)@50, server@0, worker@8, helper@50, "
               "Heap bytes@0, Heap bytes@50, Overview@0, Findings@0, Findings@0, Processes@0, ");
}
END_TEST

START_TEST(a_large_heap_is_split_into_small_chunks_and_loses_nothing)
{
    enum { SITES = 30000 };
    model.totals.heap_sites.count = 0;
    for (uint32_t i = 0; i < SITES; i++) {
        struct model_frame frame = {.offset = i, .module = 1, .file = 1};
        frame.function = model_add_format(&model, "a_function_with_a_long_name_%u", i);
        frame_id id = model_add_frame(&model, frame);
        struct model_heap_site site = {1, model_add_stack(&model, &id, 1, id),
                                       .at_end = {8, 1, 0, 0}};
        VEC_PUSH(&model.totals.heap_sites, site);
    }
    write_and_unpack();
    size_t samples = 0, lines = 0;
    VEC_EACH (packet, &packets) {
        if ((*packet)->profile_packet)
            samples += (*packet)->profile_packet->process_dumps[0]->n_samples;
        if ((*packet)->module_symbols)
            lines += (*packet)->module_symbols->n_address_symbols;
    }
    ck_assert_uint_eq(samples, SITES);
    ck_assert_uint_eq(lines, SITES);
}
END_TEST

static ssize_t write_to_full_disk(void *cookie, const char *data, size_t size)
{
    (void)cookie, (void)data, (void)size;
    errno = ENOSPC;
    return 0;
}

START_TEST(a_failed_write_gives_its_errno)
{
    FILE *out = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_to_full_disk});
    if (_i)
        setvbuf(out, NULL, _IONBF, 0);
    ck_assert_int_eq(perfetto_write(&model, out), -ENOSPC);
    fclose(out);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("perfetto_write");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, begins_and_ends_at_equal_times_are_in_nesting_order);
    tcase_add_test(tests, each_image_gets_two_cumulative_dumps_while_it_has_the_pid);
    tcase_add_test(tests, only_frames_of_the_heap_get_symbols_each_at_its_own_address);
    tcase_add_test(tests, flame_graphs_weigh_the_totals_within_each_images_life);
    tcase_add_test(tests, a_track_is_announced_before_its_first_event);
    tcase_add_test(tests, a_large_heap_is_split_into_small_chunks_and_loses_nothing);
    tcase_add_loop_test(tests, a_failed_write_gives_its_errno, 0, 2);
    return run_tests("perfetto_write", tests);
}
