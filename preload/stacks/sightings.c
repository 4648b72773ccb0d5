#include "preload/stacks/sightings.h"

#include "preload/base/patience.h"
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
    sighting_post(recording.header, sighting, where);
    return sighting;
}

static void await_answer(struct recorded_sighting *sighting)
{
    struct recording_header *header = recording.header;
    struct patience patience = patience_of_ms(OPENING_MS);
    while (sighting_may_get_answer(header, sighting))
        if (!patience_wait(&patience, &sighting->answered, 0, NAP_MS))
            sighting_call_stalled(header);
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
    ref where =
        recording_has_watcher(&recording.header->mailbox) ? sighting_newest(recording.header) : 0;
    for (int left = MAX_UNANSWERED;
         left && (sighting = recording_find(where, sizeof *sighting)) && !sighting->answered;
         left--, where = sighting->next)
        if (!name || (sighting->flags & SIGHTING_LOADED) || has_file_name(sighting, name)) {
            if (can_wake_watcher())
                await_answer(sighting);
            return;
        }
}

void sightings_await_opened(void)
{
    struct recording_header *header = recording.header;
    uint32_t count = header->module_count, opened;
    struct patience patience = patience_of_ms(OPENING_MS);
    while (recording_has_watcher(&header->mailbox) &&
           (opened = *sighting_opened_count(header)) < count &&
           patience_wait(&patience, sighting_opened_count(header), opened, 1))
        continue;
}
