#include "export/watch/standstill.h"

#include <signal.h>

#include "export/base/numbers.h"
#include "export/proc/maps.h"
#include "preload/format/scan_cost.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/vec.h"

enum {
    LOOK_GAP_NS = 100000000,
    MAX_SLOTS = 1 << 16,
    /* While a process is being killed, its threads go one by one. */
    CONFIRMATIONS = 2,
};

struct waits {
    uint32_t threads;
    uint64_t latest_start;
    bool handler_could_end, is_writing;
    VEC(uint64_t) addresses; /* of what they wait on, outside the modules' own data */
    event_list outward;
};

static uint8_t action_of(const struct recording_header *header, const struct event *event)
{
    return event->call && event->call <= MAX_CALL_NAMES ? header->calls[event->call - 1].action
                                                        : ACTION_OTHER;
}

/* Whether it waits for a child, or on a descriptor, which may be a pipe. */
static bool is_outward(const struct recording_header *header, const struct event *event)
{
    uint8_t action = action_of(header, event);
    return event->kind == EVENT_FILE ? action == ACTION_READ || action == ACTION_WRITE
                                     : event->kind == EVENT_WAIT && event->awaited_pid;
}

/* Returns false unless only another thread, or a handler, could end it. */
static bool add_wait(struct waits *waits, const struct recording_header *header,
                     struct pending_call pending)
{
    const struct event *event = &pending.event;
    if (!event->call || event->call > MAX_CALL_NAMES)
        return false;
    uint8_t traits = header->calls[event->call - 1].traits;
    bool is_lock = event->kind == EVENT_LOCK && !(pending.lock_address & SHARED_LOCK);
    bool is_wait = event->kind == EVENT_WAIT &&
                   (traits & (TRAIT_AWAITS_SIGNAL | TRAIT_AWAITS_POST) || event->joined_tid);
    if (traits & TRAIT_TIMED || !(is_lock || is_wait))
        return false;
    waits->handler_could_end |= traits & TRAIT_AWAITS_POST;
    raise_to(&waits->latest_start, event->start);
    if (event->place && !place_module(event->place))
        VEC_PUSH(&waits->addresses, event->place);
    return true;
}

static bool list_waits(struct waits *waits, const struct recording_file *file, ref where)
{
    for (uint32_t slots = 0; where; slots++) {
        const struct slot *slot = recording_record(file, where, sizeof *slot);
        uint32_t count = slot ? slot->pending_count : 0;
        if (!slot || slots == MAX_SLOTS || count > MAX_PENDING_CALLS)
            return false;
        struct event innermost = count ? slot->pending[count - 1].event : (struct event){0};
        if (is_outward(file->header, &innermost)) {
            VEC_PUSH(&waits->outward, innermost);
            waits->is_writing |= action_of(file->header, &innermost) == ACTION_WRITE;
            raise_to(&waits->latest_start, innermost.start);
        } else {
            for (uint32_t i = 0; i < count; i++)
                if (!add_wait(waits, file->header, slot->pending[i]))
                    return false;
        }
        waits->threads += count && !slot->in_handler;
        where = slot->next;
    }
    return waits->threads;
}

/* libc keeps two signals for itself. */
static enum handlers handlers_of(const struct recorded_process *process, uint64_t caught)
{
    static const int own[] = {SIGILL,  SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV,
                              SIGPIPE, SIGXFSZ, SIGSYS,  32,     33};
    for (size_t i = 0; i < ARRAY_SIZE(own); i++)
        caught &= ~(1ull << (own[i] - 1));
    for (int number = 1; number <= SIGTERM && process->flags & CATCHES_ONLY_TO_SCAN; number++)
        caught &= ~((uint64_t)scan_follows_signal(number) << (number - 1));
    uint64_t routine = 1ull << (SIGINT - 1) | 1ull << (SIGCHLD - 1);
    return caught & ~routine ? HANDLERS_FOR_ORDERS : caught ? HANDLERS_ROUTINE : HANDLERS_NONE;
}

/* Also true if the mappings cannot be read. */
static bool may_be_shared(pid_t pid, const struct waits *waits)
{
    if (!waits->addresses.count)
        return false;
    struct proc_maps maps;
    bool shared = false, has_any = false;
    proc_maps_open(&maps, pid, MAPS_PLAIN);
    for (struct proc_mapping mapping; !shared && proc_maps_next(&maps, &mapping); has_any = true)
        VEC_EACH (address, &waits->addresses)
            shared |= mapping.is_shared && *address >= mapping.start && *address < mapping.end;
    proc_maps_close(&maps);
    return shared || !has_any;
}

static bool kernel_agrees(struct standstill *known, const struct recorded_process *process,
                          const struct probe *probe, const struct waits *waits)
{
    struct census census = probe_census(probe);
    known->handlers = handlers_of(process, census.caught_signals);
    /* A process that cannot get rid of its output is not idling until Ctrl-C. */
    bool awaits_signal = known->handlers > (waits->is_writing ? HANDLERS_ROUTINE : HANDLERS_NONE);
    /* A main thread that has ended still counts. */
    bool main_ended = census.state == 'Z';
    return (census.state == 'S' || main_ended) && census.threads - main_ended == waits->threads &&
           !(waits->handler_could_end && awaits_signal) &&
           !(waits->outward.count && census.caught_signals >> (SIGALRM - 1) & 1) && /* a timeout */
           !may_be_shared(probe->pid, waits);
}

bool standstill_is_sure(const struct standstill *known)
{
    return known->confirmations >= CONFIRMATIONS;
}

void standstill_look(struct standstill *known, const struct recording_file *file,
                     struct recorded_process *process, const struct probe *probe, uint64_t now_ns)
{
    if (now_ns < known->next_look_ns || process->ending != RECORDED_ALIVE)
        return;
    known->next_look_ns = now_ns + LOOK_GAP_NS;
    struct waits waits = {0};
    uint64_t now = recording_clock_now(file).ticks;
    if (!list_waits(&waits, file, process->slots) || waits.latest_start != known->since) {
        *known = (struct standstill){known->next_look_ns, .since = waits.latest_start};
        process->standstill = 0;
    } else if (!standstill_is_sure(known) && now >= known->next_question) {
        known->confirmations =
            kernel_agrees(known, process, probe, &waits) ? known->confirmations + 1 : 0;
        known->next_question = known->confirmations ? 0 : now + (now - known->since) / 4;
        process->standstill_threads = waits.threads;
        process->standstill = standstill_is_sure(known) && !waits.outward.count ? now : 0;
    }
    VEC_FREE(&waits.addresses);
    VEC_FREE(&waits.outward);
}

event_list standstill_outward_waits(const struct recording_file *file,
                                    const struct recorded_process *process)
{
    struct waits waits = {0};
    list_waits(&waits, file, process->slots);
    VEC_FREE(&waits.addresses);
    return waits.outward;
}
