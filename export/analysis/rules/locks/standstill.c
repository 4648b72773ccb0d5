#include "export/analysis/rules/locks/standstill.h"

#include "export/analysis/rules/locks/hangs.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

/* The threads that wait on one stack. */
struct party {
    const struct model_blocked *call;
    process_id process;
    uint32_t threads;
};

/* One that waits for a known thread is only a victim. Of the others, those at locks come first, and
 * then the last to block, which had the last chance to wake the rest. */
static int compare_parties(const void *left, const void *right)
{
    const struct party *a = left, *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (!a->call->holder != !b->call->holder)
        return a->call->holder ? 1 : -1;
    if ((a->call->category == CATEGORY_LOCK) != (b->call->category == CATEGORY_LOCK))
        return a->call->category == CATEGORY_LOCK ? -1 : 1;
    return COMPARE(b->call->start_ns, a->call->start_ns);
}

static void add_party(const struct program *program, struct finding *finding,
                      const struct party *party)
{
    const struct model *model = program->model;
    struct blame blame = {.program = program};
    VEC_PUSH(&blame.suspects, (struct suspect){.row = party->call, .stack = party->call->stack});
    blame_assign(&blame);
    frame_id frame = blame.suspects.items[0].frame;
    blame_free(&blame);
    finding->frame = finding->frame ? finding->frame : frame;
    finding->amount += party->threads;

    char *wish = hang_describe_wish(model, party->call);
    if (party->threads > 1)
        wish = reconcat(wish, wish, " (", COUNT(party->threads), " threads)", NULL);
    hang_add_stack(model, finding, party->call, wish, 0);
    hang_add_clause(finding, "no thread can go on: ", PLACE(model, frame, 0), wish);
    free(wish);
}

/* The processes that have a deadlock, that ended by themselves, or where a wait is young or
 * suppressed. */
static struct map list_excused(const struct analysis *analysis)
{
    const struct model *model = analysis->model;
    struct map excused = {0};
    VEC_EACH (finding, &analysis->findings->list)
        *map_slot(&excused, finding->process) |= finding->kind == FINDING_DEADLOCK;
    VEC_EACH (call, &model->blocked)
        if (call->facts & BLOCKED_IN_STANDSTILL &&
            (process_of(model, call->thread)->end == END_EXIT ||
             waited_ns(model, call) < MIN_STUCK_NS ||
             analysis_ignores(analysis, FINDING_DEADLOCK, call->stack) ||
             (call->holder_stack &&
              analysis_ignores(analysis, FINDING_DEADLOCK, call->holder_stack))))
            *map_slot(&excused, model->threads.items[call->thread].process) = true;
    return excused;
}

void standstills_find(struct analysis *analysis)
{
    const struct model *model = analysis->model;
    struct map excused = list_excused(analysis), places = {0}, counted = {0};
    VEC(struct party) parties = {0};
    VEC_EACH (call, &model->blocked) {
        process_id process = model->threads.items[call->thread].process;
        if (!(call->facts & BLOCKED_IN_STANDSTILL) || map_get(&excused, process) ||
            (*map_slot(&counted, call->thread))++)
            continue;
        struct party *party = VEC_AT_KEY(&parties, &places, (uint64_t)process << 32 | call->stack,
                                         (struct party){call, process, 0});
        party->threads++;
        if (call->start_ns > party->call->start_ns)
            party->call = call;
    }
    VEC_SORT(&parties, compare_parties);
    VEC_EACH (party, &parties) {
        if (party == parties.items || party[-1].process != party->process)
            VEC_PUSH(&analysis->findings->list, (struct finding){.kind = FINDING_DEADLOCK,
                                                                 .process = party->process,
                                                                 .severity = HANG_SEVERITY});
        add_party(&analysis->program, VEC_LAST(&analysis->findings->list), party);
    }
    VEC_FREE(&parties);
    map_free(&excused);
    map_free(&places);
    map_free(&counted);
}
