/* Each thread's budget, and the part of it that each call site had.
 *
 * The kernel tells how long a thread ran and waited for a core. The rest of its life it was
 * blocked, and the calls that it made only say in what. */
#include <math.h>

#include "export/base/numbers.h"
#include "export/convert/base/reader.h"
#include "export/convert/time/pauses.h"
#include "export/model/file_kinds.h"
#include "symbolize/base/memory.h"

/* One record's figures, or the sum of those of a slot. */
struct ledger {
    struct model_time time;
    double off_ns[BLOCKINGS], slept_ns[BLOCKINGS]; /* of measured calls: as recorded, and truly */
    double brief_ns[BLOCKINGS];                    /* blocked in the others */
    double woken_ns;                               /* the waits for a core that followed sleeps */
    bool is_critical;
};

static uint64_t *blocked_in(struct model_time *time, enum blocking kind)
{
    return (uint64_t *[]){&time->io_ns, &time->lock_ns, &time->wait_ns}[kind];
}

/* A thread waits about as long for a core after a short sleep as after a long one. */
static void take_out_wakings(struct ledger *ledger, const double *sleeps, double excess_ns)
{
    for (int round = 0; round < BLOCKINGS && excess_ns > 0; round++) {
        double all = 0, due_ns = excess_ns;
        for (int kind = 0; kind < BLOCKINGS; kind++)
            all += ledger->slept_ns[kind] > 0 ? fmax(sleeps[kind], 1) : 0;
        for (int kind = 0; kind < BLOCKINGS && all > 0; kind++) {
            double ns = fmin(ledger->slept_ns[kind], due_ns * fmax(sleeps[kind], 1) / all);
            ledger->slept_ns[kind] -= ns;
            ledger->woken_ns += ns;
            excess_ns -= ns;
        }
    }
}

static void share_blocked_time(struct ledger *ledger, const double *sleeps, uint64_t blocked_ns)
{
    double left_ns = (double)blocked_ns;
    for (int kind = 0; kind < BLOCKINGS; kind++)
        left_ns -= ledger->slept_ns[kind] = ledger->off_ns[kind];
    take_out_wakings(ledger, sleeps, -left_ns);
    /* Brief I/O most often only runs in the kernel, so it gets what the others cannot explain. */
    static const enum blocking order[] = {BLOCKED_ON_LOCK, BLOCKED_IN_WAIT, BLOCKED_IN_IO};
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        enum blocking kind = order[i];
        left_ns -= ledger->brief_ns[kind] = fmin(ledger->brief_ns[kind], fmax(left_ns, 0));
        uint64_t ns = (uint64_t)fmin(ledger->slept_ns[kind] + ledger->brief_ns[kind], 0x1p62);
        blocked_ns -= *blocked_in(&ledger->time, kind) = least(ns, blocked_ns);
    }
    if (blocked_ns < BRIEF_CALL_NS) /* only rounding */
        ledger->time.running_ns += blocked_ns;
    else
        ledger->time.other_ns = blocked_ns;
}

/* The innermost call that the slot's thread was still in, as a row. */
static bool pending_row(struct reader *reader, process_id id, const struct slot *slot,
                        struct call_row *row)
{
    uint32_t count = slot ? slot->pending_count : 0;
    if (!count || count > MAX_PENDING_CALLS)
        return false;
    const struct event *event = &slot->pending[count - 1].event;
    uint64_t ns =
        time_between(reader_time(reader, event->start), reader->model->processes.items[id].end_ns);
    *row = (struct call_row){.head.stack = event->stack,
                             .count = 1,
                             .ticks = (uint64_t)((double)ns / reader->tick_ns),
                             .off_ns = event->kind == EVENT_EXEC ? 0 : ns,
                             .object = event->kind == EVENT_FILE ? event->path : 0,
                             .call = event->call};
    return reader_call(reader, row->call);
}

static struct ledger balance(struct reader *reader, process_id id, const struct thread_time *record,
                             const struct slot *slot)
{
    const struct model_process *process = &reader->model->processes.items[id];
    struct ledger ledger = {0};
    double sleeps[BLOCKINGS];
    for (int kind = 0; kind < BLOCKINGS; kind++) {
        sleeps[kind] = (double)record->calls[kind].sleeps;
        ledger.off_ns[kind] = (double)record->calls[kind].off_ns;
        ledger.brief_ns[kind] = (double)reader_duration(reader, record->calls[kind].brief_ticks);
    }
    struct call_row pending;
    if (!record->end && pending_row(reader, id, slot, &pending))
        ledger.off_ns[blocking_of(reader_call(reader, pending.call)->category)] +=
            (double)pending.off_ns;
    uint64_t end_ns = record->end ? reader_time(reader, record->end) : process->end_ns;
    uint64_t left_ns = reader_duration(reader, record->earlier.life_ticks) +
                       time_between(reader_time(reader, record->start), end_ns);
    left_ns -= ledger.time.running_ns = least(
        record->earlier.running_ns + counted_since(record->start_running_ns, record->running_ns),
        left_ns);
    left_ns -= ledger.time.runnable_ns =
        least(record->earlier.runnable_ns + thread_time_runnable_ns(record), left_ns);
    share_blocked_time(&ledger, sleeps, left_ns);
    ledger.time.other_ns -= ledger.time.paused_ns =
        least(pauses_of_thread_ns(reader, record, end_ns), ledger.time.other_ns);
    return ledger;
}

static void ledger_add(struct ledger *sum, const struct ledger *ledger)
{
    time_add(&sum->time, &ledger->time);
    for (int kind = 0; kind < BLOCKINGS; kind++) {
        sum->off_ns[kind] += ledger->off_ns[kind];
        sum->slept_ns[kind] += ledger->slept_ns[kind];
        sum->brief_ns[kind] += ledger->brief_ns[kind];
    }
    sum->woken_ns += ledger->woken_ns;
    sum->is_critical |= ledger->is_critical;
}

static void give_to_thread(struct reader *reader, process_id id, const struct thread_time *record,
                           struct ledger *ledger)
{
    thread_id thread = reader_thread(reader, id, record->tid, reader_time(reader, record->start));
    if (record->end || !record->slot)
        reader_name_thread(reader, thread, reader_field(reader, record->name, sizeof record->name),
                           record->given_name);
    time_add(&reader->model->threads.items[thread].time, &ledger->time);
    ledger->is_critical = map_get(&reader->critical_threads, thread);
}

/* The thread that an attach stopped has a slot even so. Only a record from the watcher has no
 * start. */
static bool stayed_in_older_wait(const struct thread_time *record, const struct model_time *time)
{
    return !record->start && !(time->io_ns | time->lock_ns | time->wait_ns) &&
           time->other_ns > time_whole_ns(time) / 2;
}

/* Returns a ledger for the threads without a slot and one for each slot, and whether the kernel
 * told of any wait for a core. */
static struct ledger *read_ledgers(struct reader *reader, process_id id, bool *has_runnable)
{
    struct life *life = &reader->lives.items[id];
    struct ledger *ledgers = xcalloc(life->slots.count + 1, sizeof *ledgers);
    struct map numbers = {0};
    for (uint32_t i = 0; i < life->slots.count; i++)
        *map_slot(&numbers, (uintptr_t)life->slots.items[i]) = i + 1;
    uint64_t loading_ns = life->loading_ns;
    const struct thread_time *record;
    for (ref where = life->record->thread_times;
         (record = reader_record_once(reader, where, sizeof *record)); where = record->next) {
        uint32_t number =
            map_get(&numbers, (uintptr_t)reader_record(reader, record->slot, sizeof(struct slot)));
        if (!record->slot) { /* only the watcher of an attach knows it */
            struct ledger ledger = balance(reader, id, record, NULL);
            give_to_thread(reader, id, record, &ledger);
            ledger_add(ledgers, &ledger);
            life->unseen_threads++;
        }
        if (!number) /* or it has started since the slots were listed */
            continue;
        struct ledger ledger = balance(reader, id, record, life->slots.items[number - 1]);
        life->unseen_threads += stayed_in_older_wait(record, &ledger.time);
        if (record->tid == life->record->pid) {
            ledger.time.running_ns += ledger.time.loading_ns = loading_ns;
            loading_ns = 0;
        }
        give_to_thread(reader, id, record, &ledger);
        ledger_add(&ledgers[number], &ledger);
        *has_runnable |= record->has_runnable;
    }
    map_free(&numbers);
    return ledgers;
}

/* ---- From slots to their rows ---- */

typedef void row_visitor(struct reader *reader, process_id id, const struct call_row *row,
                         const struct reader_call *call, struct call_shares *shares);

static void visit_rows(struct reader *reader, process_id id, row_visitor *visit)
{
    struct life *life = &reader->lives.items[id];
    READER_EACH_ROW (listed, reader, id, ROW_CALL) {
        const struct call_row *row = listed->record;
        const struct reader_call *call = row->count ? reader_call(reader, row->call) : NULL;
        if (call)
            visit(reader, id, row, call, &life->shares[listed->thread]);
    }
    struct call_row row;
    for (uint32_t i = 0; !reader->tag && i < life->slots.count; i++)
        if (pending_row(reader, id, life->slots.items[i], &row) && row.off_ns)
            visit(reader, id, &row, reader_call(reader, row.call), &life->shares[i + 1]);
}

/* A row's time: the three parts that `struct call_shares` has factors for, and the rest. */
struct row_parts {
    double off_ns, brief_ns, awake_ns, preempted_ns;
};

static struct row_parts parts_of(const struct reader *reader, const struct call_row *row)
{
    uint64_t ns = reader_duration(reader, row->ticks), off_ns = least(row->off_ns, ns);
    uint64_t preempted_ns =
        row->head.sharing == ROW_OF_THREAD ? least(row->preempted_ns, ns - off_ns) : 0;
    uint64_t awake_ns = ns - off_ns - preempted_ns;
    bool may_sleep = awake_ns / row->count >= BRIEF_CALL_NS;
    return (struct row_parts){(double)off_ns, may_sleep ? (double)awake_ns : 0, (double)awake_ns,
                              (double)preempted_ns};
}

/* Waiting for a pipe, a socket or a terminal is waiting for somebody else. */
static bool is_on_disk(struct reader *reader, const struct call_row *row,
                       const struct reader_call *call)
{
    return call->action == ACTION_SYNC ||
           (call->category == CATEGORY_IO && file_is_stored(reader_file_kind(reader, row)));
}

static void sum_row(struct reader *reader, process_id id, const struct call_row *row,
                    const struct reader_call *call, struct call_shares *sums)
{
    (void)id;
    struct row_parts parts = parts_of(reader, row);
    sums->brief[blocking_of(call->category)] += parts.brief_ns;
    sums->awake_ns[blocking_of(call->category)] += parts.awake_ns;
    sums->preempted_ns += parts.preempted_ns;
    if (row->off_ns && is_on_disk(reader, row, call))
        sums->disk_ns += parts.off_ns;
}

static double fraction(double part, double whole)
{
    return whole > 0 ? fmin(fmax(part / whole, 0), 1) : 0;
}

/* Turns the sums of a slot's rows into their factors. A thread's own rows tell where it lost its
 * core. For shared ones the guess is that it does so as often in a call as outside one. */
static void settle(struct call_shares *shares, const struct ledger *ledger, bool is_shared)
{
    double awake_ns = 0, running_ns = (double)(ledger->time.running_ns - ledger->time.loading_ns);
    for (int kind = 0; kind < BLOCKINGS; kind++) {
        awake_ns += shares->awake_ns[kind] -= fmin(ledger->brief_ns[kind], shares->brief[kind]);
        shares->slept[kind] = fraction(ledger->slept_ns[kind], ledger->off_ns[kind]);
        shares->brief[kind] = fraction(ledger->brief_ns[kind], shares->brief[kind]);
    }
    shares->preempted_ns =
        fmax((double)ledger->time.runnable_ns - ledger->woken_ns - shares->preempted_ns, 0);
    double guessed_ns = is_shared ? shares->preempted_ns : 0;
    for (int kind = 0; kind < BLOCKINGS; kind++)
        shares->running[kind] = fraction(running_ns, fmax(running_ns + guessed_ns, awake_ns));
    shares->disk_ns *= shares->slept[BLOCKED_IN_IO];
}

static void sum_up(struct reader *reader, process_id id, const struct ledger *ledgers)
{
    struct life *life = &reader->lives.items[id];
    struct model_process *process = &reader->model->processes.items[id];
    size_t count = life->slots.count + 1;
    struct worker *workers = xcalloc(count, sizeof *workers);
    struct ledger all = {0};
    for (size_t i = 1; i < count; i++) {
        settle(&life->shares[i], &ledgers[i], false);
        ledger_add(&all, &ledgers[i]);
        workers[i].work_ns = ledgers[i].time.running_ns + (uint64_t)life->shares[i].disk_ns;
        workers[i].life_ns = time_whole_ns(&ledgers[i].time);
        workers[i].runnable_ns = ledgers[i].time.runnable_ns;
        workers[i].is_critical = ledgers[i].is_critical;
        process->work_ns += workers[i].work_ns;
    }
    settle(life->shares, &all, true);
    life->shares->is_busy = true;
    workers_pick_busy(workers, count, time_between(process->start_ns, process->end_ns));
    for (size_t i = 1; i < count; i++)
        if ((life->shares[i].is_busy = workers[i].is_busy)) {
            time_add(&process->busy_time, &ledgers[i].time);
            process->busy_threads++;
        }
    process->time = all.time;
    time_add(&process->time, &ledgers->time);
    process->busy_time.running_ns += ledgers->time.running_ns;
    process->work_ns += ledgers->time.running_ns;
    free(workers);
}

/* Threads that never reached a hook are known only by the time that they ran. */
static void add_whole_process(struct model_process *process, const struct recorded_process *record)
{
    uint64_t unseen_ns = counted_since(process->time.running_ns, process->cpu_ns);
    if (unseen_ns > process->cpu_ns / 8 && unseen_ns > SLOW_NS) {
        process->time.running_ns += unseen_ns;
        process->busy_time.running_ns += unseen_ns;
        process->work_ns += unseen_ns;
    }
    double share = fraction((double)counted_since(record->start_system_ns, record->system_ns),
                            (double)counted_since(process->time.loading_ns, process->cpu_ns));
    for (int busy = 0; busy < 2; busy++) {
        struct model_time *time = busy ? &process->busy_time : &process->time;
        time->system_ns = (uint64_t)(share * (double)(time->running_ns - time->loading_ns));
    }
}

/* Of the calls that run only in the kernel: a lock may spin outside it. */
static double awake_in_kernel_ns(const struct call_shares *shares)
{
    return shares->awake_ns[BLOCKED_IN_IO] + shares->awake_ns[BLOCKED_IN_WAIT];
}

/* How much lower their running share is if the thread only ever lost its core in them. */
static double doubtful_share(const struct call_shares *shares)
{
    double least_share = 1 - fraction(shares->preempted_ns, awake_in_kernel_ns(shares));
    return fmax(shares->running[BLOCKED_IN_IO] - least_share, 0);
}

/* A call that wakes another thread often loses its core to it, and so seems to have run for longer
 * than the whole process was in the kernel. That time is only known to a tick. */
static void bound_by_system_time(struct life *life, const struct model_process *process)
{
    enum { LONGEST_TICK_NS = 10000000 };
    struct call_shares *end = life->shares + life->slots.count + 1;
    double excess_ns = -(double)process->time.system_ns - LONGEST_TICK_NS, doubtful_ns = 0;
    for (const struct call_shares *shares = life->shares + 1; shares < end; shares++) {
        excess_ns += awake_in_kernel_ns(shares) * shares->running[BLOCKED_IN_IO];
        doubtful_ns += awake_in_kernel_ns(shares) * doubtful_share(shares);
    }
    for (struct call_shares *shares = life->shares + 1; process->cpu_ns && shares < end; shares++) {
        shares->running[BLOCKED_IN_IO] -= doubtful_share(shares) * fraction(excess_ns, doubtful_ns);
        shares->running[BLOCKED_IN_WAIT] = shares->running[BLOCKED_IN_IO];
    }
}

void read_times(struct reader *reader, process_id id)
{
    struct life *life = &reader->lives.items[id];
    if (!life->record || !life->record->thread_times)
        return;
    bool has_runnable = false;
    struct ledger *ledgers = read_ledgers(reader, id, &has_runnable);
    life->lacks_runnable = !has_runnable && life->record->flags & NO_SCHEDSTAT;
    life->shares = xcalloc(life->slots.count + 1, sizeof *life->shares);
    visit_rows(reader, id, sum_row);
    sum_up(reader, id, ledgers);
    struct model_process *process = &reader->model->processes.items[id];
    add_whole_process(process, life->record);
    bound_by_system_time(life, process);
    double paused = pauses_share_of_cpu(reader, id);
    process->time.paused_running_ns = (uint64_t)(paused * (double)process->time.running_ns);
    process->busy_time.paused_running_ns =
        (uint64_t)(paused * (double)process->busy_time.running_ns);
    free(ledgers);
}

static void add_call_time(struct reader *reader, process_id id, const struct call_row *row,
                          const struct reader_call *call, struct call_shares *shares)
{
    enum blocking kind = blocking_of(call->category);
    struct row_parts parts = parts_of(reader, row);
    double brief_ns = parts.brief_ns * shares->brief[kind];
    struct model_call_time time = {
        .process = id,
        .stack = reader_stack_or_marker(reader, id, row->head.stack),
        .name = call->name,
        .category = call->category,
        .is_busy = shares->is_busy,
        .count = least(row->count, LARGEST_SANE),
        .total_ns = reader_duration(reader, row->ticks),
        .blocked_ns = (uint64_t)(parts.off_ns * shares->slept[kind] + brief_ns),
        .running_ns = (uint64_t)((parts.awake_ns - brief_ns) * shares->running[kind])};
    if (call->category != CATEGORY_THREAD)
        TOTALS_ADD(reader->totals, call_times, &time);
}

void read_call_times(struct reader *reader, process_id id)
{
    struct life *life = &reader->lives.items[id];
    if (reader->model->processes.items[id].is_group && !life->shares) {
        /* Its rows are those of many threads, and are taken as they are. */
        struct call_shares whole = {.slept = {1, 1, 1}, .running = {1, 1, 1}, .is_busy = true};
        life->shares = xmemdup(&whole, sizeof whole, sizeof whole);
    }
    if (life->shares)
        visit_rows(reader, id, add_call_time);
}
