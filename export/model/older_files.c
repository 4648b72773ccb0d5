#include "export/model/older_files.h"

#include "export/base/numbers.h"
#include "export/model/file_kinds.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

enum file_kind older_files_kind(const char *name)
{
    static const struct {
        const char *start;
        enum file_kind kind;
    } kinds[] = {
        {"/proc/", FILE_KERNEL},      {"/sys/", FILE_KERNEL},        {"/dev/pts/", FILE_DEVICE},
        {"/dev/tty", FILE_DEVICE},    {"/dev/shm/", FILE_STORED},    {"/dev/", FILE_ENDLESS},
        {"memfd", FILE_STORED},       {"pipe", FILE_PIPE},           {"udp ", FILE_MESSAGE_SOCKET},
        {"tcp ", FILE_STREAM_SOCKET}, {"unix ", FILE_STREAM_SOCKET}, {"socket", FILE_STREAM_SOCKET},
        {"[", FILE_UNKNOWN},
    };
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (starts_with(name, kinds[i].start))
            return kinds[i].kind;
    return *name == '/' ? file_kind_of_stored(name) : *name ? FILE_EVENTS : FILE_UNKNOWN;
}

bool older_files_is_library(const char *module_path)
{
    return strstr(lbasename(module_path), ".so");
}

/* ---- Descriptors ---- */

/* A damaged total can claim any number. */
enum { MAX_DESCRIPTORS = 1 << 17 };

struct history {
    struct map last_uses; /* by process and path: the latest other call's total, plus one */
    struct map places;    /* by process and stack */
    VEC(struct opener {
        const struct model_opening *points;
        uint64_t point_count;
        uint64_t live, placed; /* descriptors that it left open, and those that have been guessed */
    })
    openers;
};

static uint64_t key_of(process_id process, uint32_t id)
{
    return (uint64_t)process << 32 | id;
}

static int by_stack_and_time(const void *left, const void *right)
{
    const struct model_opening *a = left, *b = right;
    int order = COMPARE(key_of(a->process, a->stack), key_of(b->process, b->stack));
    return order ? order : COMPARE(a->time_ns, b->time_ns);
}

static struct opener *opener_of(struct history *history, process_id process, stack_id stack)
{
    return VEC_AT_KEY(&history->openers, &history->places, key_of(process, stack),
                      (struct opener){0});
}

static struct history index_history(struct totals *totals)
{
    struct history history = {0};
    VEC_SORT(&totals->openings, by_stack_and_time);
    VEC_EACH (opening, &totals->openings) {
        struct opener *opener = opener_of(&history, opening->process, opening->stack);
        if (!opener->point_count++)
            opener->points = opening;
    }
    VEC_EACH (total, &totals->call_totals) {
        if (total->category == CATEGORY_IO && total->live)
            opener_of(&history, total->process, total->stack)->live += total->live;
        if (total->category != CATEGORY_IO || total->action == ACTION_OPEN)
            continue;
        uint32_t *latest = map_slot(&history.last_uses, key_of(total->process, total->object));
        if (!*latest || total->last_ns > totals->call_totals.items[*latest - 1].last_ns)
            *latest = total - totals->call_totals.items + 1;
    }
    return history;
}

/* Those that a stack left open are taken to be spread evenly over its calls. The only one
 * on a path was opened by the total's last call, and last used when its path was. */
static struct model_descriptor guess_descriptor(const struct totals *totals,
                                                struct history *history,
                                                const struct model_call_total *total,
                                                uint32_t number)
{
    struct model_descriptor guess = {
        total->process,    total->stack, total->object, number, .opened_ns = total->first_ns,
        .is_guessed = true};
    struct opener *opener = opener_of(history, total->process, total->stack);
    const struct model_opening *points = opener->points;
    uint64_t at = 0, place = opener->placed++;
    guess.openings = opener->point_count;
    if (total->live == 1) {
        guess.opened_ns = total->last_ns;
        while (points && at + 1 < guess.openings && points[at].time_ns < guess.opened_ns)
            at++;
        uint32_t use = map_get(&history->last_uses, key_of(total->process, total->object));
        guess.last_used_ns = use ? totals->call_totals.items[use - 1].last_ns : 0;
    } else if (points && place < opener->live) { /* a damaged sum may have wrapped around */
        at = place * guess.openings / opener->live;
        guess.opened_ns = points[at].time_ns;
    }
    raise_to(&guess.last_used_ns, guess.opened_ns);
    guess.earlier_openings = at;
    guess.open_files = points ? points[at].open_files : 0;
    return guess;
}

static void guess_descriptors(struct totals *totals, size_t *room)
{
    struct history history = index_history(totals);
    VEC_EACH (total, &totals->call_totals)
        for (uint32_t i = 0; total->category == CATEGORY_IO && i < total->live && *room;
             i++, --*room)
            VEC_PUSH(&totals->descriptors, guess_descriptor(totals, &history, total, i));
    VEC_FREE(&totals->openings);
    map_free(&history.last_uses);
    map_free(&history.places);
    VEC_FREE(&history.openers);
}

void older_files_describe_files(struct model *model)
{
    size_t room = MAX_DESCRIPTORS;
    for (size_t part = 0; part < model_parts(model); part++) {
        struct totals *totals = model_part(model, part);
        VEC_EACH (total, &totals->call_totals)
            if (total->category == CATEGORY_IO)
                total->file_kind = older_files_kind(model_string(model, total->object));
        if (!totals->descriptors.count) /* a damaged trace may have lost only its revision */
            guess_descriptors(totals, &room);
    }
}

/* ---- Waits ---- */

/* Conditions, semaphores and barriers have one of these traits; sleeps and polls have neither. */
static bool may_be_idle(const struct model *model, const struct model_call_total *total)
{
    return total->category == CATEGORY_WAIT && total->count > 1 &&
           !(total->traits & (TRAIT_AWAITS_SIGNAL | TRAIT_TIMED)) &&
           strcmp(model_string(model, total->name), "futex") != 0;
}

/* An event loop polls more than once for a read, and a shell asks until no child is left. */
static void find_idle_waits_in(const struct model *model, struct totals *totals)
{
    enum { WAITS_PER_PIPE_READ = 3, WAITS_PER_CHILD = 2 };
    double *unexplained = xcalloc(model->processes.count, sizeof *unexplained);
    VEC_EACH (process, &model->processes)
        unexplained[process->parent] -= WAITS_PER_CHILD;
    VEC_EACH (thread, &model->threads)
        unexplained[thread->process]--;
    VEC_EACH (total, &totals->call_totals)
        if (may_be_idle(model, total))
            unexplained[total->process] += (double)total->count;
        else if (total->action == ACTION_READ && total->file_kind == FILE_PIPE)
            unexplained[total->process] -= WAITS_PER_PIPE_READ * (double)total->count;
    VEC_EACH (total, &totals->call_totals)
        if (may_be_idle(model, total) && unexplained[total->process] > 0)
            total->idle_waits = total->count;
    free(unexplained);
}

void older_files_find_idle_waits(struct model *model)
{
    for (size_t part = 0; part < model_parts(model); part++)
        find_idle_waits_in(model, model_part(model, part));
}

/* ---- Locks ---- */

static bool is_module(const struct model *model, const char *name, size_t length)
{
    VEC_EACH (module, &model->modules) {
        const char *base = lbasename(model_string(model, module->path));
        if (!strncmp(base, name, length) && !base[length])
            return true;
    }
    return false;
}

/* The name is "0xADDRESS", "MODULE+0xADDRESS", "SYMBOL+0xOFFSET", or else a name alone. */
static struct model_variable variable_named(struct model *model, string_id object)
{
    const char *name = model_string(model, object), *plus = strrchr(name, '+');
    if (starts_with(name, "0x"))
        return (struct model_variable){0};
    if (*name == '/' || !plus || !starts_with(plus, "+0x"))
        return (struct model_variable){.symbol = object};
    if (is_module(model, name, plus - name))
        return (struct model_variable){.address = strtoull(plus + 1, NULL, 16)};
    return (struct model_variable){.symbol = model_add_text(model, name, plus - name)};
}

static void find_variables(struct model *model)
{
    for (size_t part = 0; part < model_parts(model); part++)
        VEC_EACH (total, &model_part(model, part)->call_totals)
            if (total->category == CATEGORY_LOCK && !variable_is_known(total->variable))
                total->variable = variable_named(model, total->object);
    VEC_EACH (call, &model->blocked)
        if (call->category != CATEGORY_IO && !variable_is_known(call->variable))
            call->variable = variable_named(model, call->object);
}

void older_files_complete_trace(struct model *model)
{
    older_files_describe_files(model);
    older_files_find_idle_waits(model);
    find_variables(model);
    VEC_EACH (module, &model->modules)
        module->is_library = older_files_is_library(model_string(model, module->path));
}
