#include "preload/stacks/sightings.h"

#include "preload/base/patience.h"
#include "preload/format/shared.h"
#include "preload/process/tracer.h"
#include "preload/recording/names.h"

enum { OPENING_MS = 1000, NAP_MS = 20, MAX_UNANSWERED = 1024 };

/* A sandbox may forbid it. */
static bool can_wake_watcher(void)
{
    return !seccomp_may_refuse() || SYS(futex, &recording.header->mailbox.bell, FUTEX_WAKE, 0) >= 0;
}

struct recorded_sighting *sightings_add(const struct module_identity *identity)
{
    ref where;
    struct recorded_sighting *sighting = recording_allocate_essential(sizeof *sighting, &where);
    if (!sighting)
        return NULL;
    sighting->process = tracer.process_ref;
    memcpy(&sighting->module, &identity->module, sizeof sighting->module);
    sighting->address = identity->start;
    sighting->flags = (module_may_vanish(identity) && can_wake_watcher() ? SIGHTING_AWAITED : 0) |
                      (identity->just_loaded ? SIGHTING_LOADED : 0);
    recording_link(&recording.header->last_sighting, &sighting->next, where);
    return sighting;
}

/* A watcher that has let one process down keeps no other waiting until it has answered. */
static void await_answer(struct recorded_sighting *sighting)
{
    struct recording_header *header = recording.header;
    struct patience patience = patience_of_ms(OPENING_MS);
    while (!sighting->answered && !header->sightings_stalled &&
           recording_has_watcher(&header->mailbox))
        if (!patience_wait(&patience, &sighting->answered, 0, NAP_MS))
            header->sightings_stalled = true;
}

void sightings_announce(struct recorded_sighting *sighting)
{
    if (!sighting)
        return;
    recording_ring_bell();
    if (sighting->flags & SIGHTING_AWAITED)
        await_answer(sighting);
}

static bool has_file_name(const struct recorded_sighting *sighting, const char *name)
{
    struct recorded_module module;
    memcpy(&module, &sighting->module, sizeof module);
    size_t length, wanted = strlen(name);
    const char *path = name_text(module.path, &length);
    return path && length > wanted && path[length - wanted - 1] == '/' &&
           memcmp(path + length - wanted, name, wanted) == 0;
}

/* The watcher answers the oldest first, so the newest that matters stands for them all. */
void sightings_await(const char *name)
{
    struct recorded_sighting *sighting;
    ref where = recording_has_watcher(&recording.header->mailbox)
                    ? LOAD(&recording.header->last_sighting)
                    : 0;
    for (int left = MAX_UNANSWERED;
         left && (sighting = recording_find(where, sizeof *sighting)) && !sighting->answered;
         left--, where = sighting->next)
        if (!name || (sighting->flags & SIGHTING_LOADED) || has_file_name(sighting, name)) {
            if (can_wake_watcher())
                await_answer(sighting);
            return;
        }
}
