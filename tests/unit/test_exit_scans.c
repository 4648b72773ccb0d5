/* Which of the processes that wait for a scan are let go when the watcher cannot keep up. The
 * watcher's work is given, and nothing is scanned, so the machine's speed plays no part. */
#include "export/recording/processes.h"
#include "export/watch/exit_scans.h"
#include "preload/format/scan_handshake.h"

/* Last, because Check defines a macro named fail. */
#include "tests/check_main.h"

#define SECOND_NS 1000000000ull
#define HOUR_NS (3600 * SECOND_NS)

static struct memory_file {
    struct recording_header header;
    _Alignas(LINE_BYTES) struct recorded_process process;
} memory;

static const struct {
    uint64_t age_ns, work_ns; /* of the run, and of all its scans */
    uint64_t life_ns, waited_ns;
    uint32_t flags;
    bool scans_all, is_declined;
} cases[] = {
    {0, HOUR_NS, SECOND_NS, SECOND_NS / 10, .is_declined = true},
    /* Its own scan may take longer than it has waited. */
    {0, HOUR_NS, 10 * SECOND_NS, SECOND_NS / 10, .is_declined = false},
    /* Many have ended at once. */
    {0, SECOND_NS / 2, SECOND_NS, SECOND_NS / 10, .is_declined = false},
    /* The scans are a small share of a long run. */
    {100 * HOUR_NS, HOUR_NS, SECOND_NS, SECOND_NS / 10, .is_declined = false},
    {0, HOUR_NS, SECOND_NS, HOUR_NS, FIRST_RUN, .is_declined = false},
    {0, HOUR_NS, SECOND_NS, HOUR_NS, .scans_all = true, .is_declined = false},
};

START_TEST(only_an_overdue_repeated_run_is_declined)
{
    struct recorded_process *process = &memory.process;
    struct recording_file file = {-1, .header = &memory.header, (char *)&memory, sizeof memory};
    memset(&memory, 0, sizeof memory);
    memory.header.settings.leaks = cases[_i].scans_all ? LEAKS_ALL : LEAKS_AUTO;
    memory.header.first_clock.boottime_ns =
        recording_clock_now(&file).boottime_ns - cases[_i].age_ns;
    process->end = cases[_i].life_ns;
    process->flags = cases[_i].flags;
    scan_handshake_ask(&memory.header, process, offsetof(struct memory_file, process) / REF_BYTES,
                       0);

    struct exit_scans scans = {.file = &file, .work_ns = cases[_i].work_ns - cases[_i].waited_ns};
    exit_scans_advance(&scans, false);
    ck_assert(exit_scans_are_behind(&scans) && !scan_handshake_was_released(process));
    scans.work_ns = cases[_i].work_ns;
    exit_scans_advance(&scans, false);
    ck_assert_int_eq(scan_handshake_was_released(process), cases[_i].is_declined);
    ck_assert_int_eq(scan_handshake_state(process),
                     cases[_i].is_declined ? SCAN_NOT_ASKED : SCAN_ASKED);
    VEC_FREE(&scans.queue);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("exit_scans");
    tcase_add_loop_test(tests, only_an_overdue_repeated_run_is_declined, 0,
                        sizeof cases / sizeof *cases);
    return run_tests("exit_scans", tests);
}
