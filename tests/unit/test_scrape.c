/* What a scrape counts as in use, in a tree whose processes share totals. */
#include <zlib.h>

#include "export/formats/pprof.pb-c.h"
#include "export/formats/scrape.h"
#include "tests/model/builder.h"

enum { ALLOC_SPACE = 1, INUSE_SPACE = 3 };

static Pprof__Profile *scrape_heap(void)
{
    char *packed;
    size_t packed_bytes;
    FILE *out = open_memstream(&packed, &packed_bytes);
    ck_assert_int_eq(scrape_write(&model, &(struct scrape){.profile = go_profiles}, out), 0);
    fclose(out);
    uint8_t bytes[4096];
    z_stream zlib = {.next_in = (uint8_t *)packed,
                     .avail_in = packed_bytes,
                     .next_out = bytes,
                     .avail_out = sizeof bytes};
    ck_assert_int_eq(inflateInit2(&zlib, MAX_WBITS + 16), Z_OK);
    ck_assert_int_eq(inflate(&zlib, Z_FINISH), Z_STREAM_END);
    inflateEnd(&zlib);
    free(packed);
    return pprof__profile__unpack(NULL, zlib.total_out, bytes);
}

static void add_site(process_id owner, const char *stack, uint64_t bytes)
{
    struct model_heap_site site = {.process = owner, .stack = at(stack)};
    site.at_end = (struct heap_flow){.allocated_bytes = bytes, .allocations = 1};
    VEC_PUSH(&model.totals.heap_sites, site);
}

START_TEST(shared_totals_are_in_use_as_far_as_their_processes_run)
{
    process()->heap.leaked_bytes = 3000;
    struct model_process *worker = add_process("app");
    worker->end = END_RUNNING;
    worker->heap.leaked_bytes = 1000 + 50;
    add_site(2, "own main", 50);
    add_site(model_program_group(&model, 1), "shared main", 4000);

    Pprof__Profile *profile = scrape_heap();
    ck_assert_uint_eq(profile->n_sample, 2);
    ck_assert_int_eq(profile->sample[0]->value[INUSE_SPACE], 50);
    ck_assert_int_eq(profile->sample[1]->value[INUSE_SPACE], 1000);
    ck_assert_int_eq(profile->sample[1]->value[ALLOC_SPACE], 4000);
    pprof__profile__free_unpacked(profile, NULL);
}
END_TEST

int main(void)
{
    TCase *tests = builder_tests("scrape");
    tcase_add_test(tests, shared_totals_are_in_use_as_far_as_their_processes_run);
    return run_tests("scrape", tests);
}
