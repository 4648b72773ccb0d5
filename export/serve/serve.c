#include "export/serve/serve.h"

#include <malloc.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "export/proc/room.h"
#include "export/recording/processes.h"
#include "export/recording/users.h"
#include "export/serve/scrapes.h"
#include "preload/format/shared.h"

/* A process that forks or executes is out of sight for a moment, so one look proves no end. */
enum { LOOK_GAP_MS = 500, LOOKS_TO_BE_SURE = 3 };

struct tree_life {
    struct recording_file *file;
    uint32_t attachment; /* at our start */
    ref survivor;
    uint64_t next_look_ns;
    int empty_looks;
};

/* A script of the tree may have started us. */
static bool is_survivor(const struct recording_file *file, const struct recorded_process *process)
{
    return process && process->pid > 0 && !process->gone && process->ending != RECORDED_EXIT &&
           recorded_process_pid(file->header, process) != getpid();
}

static bool has_survivor(struct tree_life *life)
{
    recording_refresh(life->file);
    if (is_survivor(life->file, recording_process(life->file, life->survivor)))
        return true;
    life->survivor = 0;
    struct process_list processes = recording_processes(life->file, 0);
    VEC_EACH (where, &processes.records)
        if (is_survivor(life->file, recording_process(life->file, *where)))
            life->survivor = *where;
    VEC_FREE(&processes.records);
    return life->survivor;
}

/* A detach ends it too. Only the watcher notes that a process was killed. */
static bool has_ended(struct tree_life *life)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (life->file->header->attachment != life->attachment) {
        life->empty_looks = LOOKS_TO_BE_SURE;
    } else if (now_ns >= life->next_look_ns) {
        bool lives = (recording_has_watcher(&life->file->header->mailbox) && has_survivor(life)) ||
                     recording_in_use(life->file);
        life->empty_looks = lives ? 0 : life->empty_looks + 1;
        life->next_look_ns = now_ns + LOOK_GAP_MS * 1000000ull;
    }
    return life->empty_looks >= LOOKS_TO_BE_SURE;
}

/* What a conversion loads is gone after it, so the symbols are kept here, as in the watcher. */
void serve_tree(struct recording_file *file, struct http_server *server, bool is_on_loopback)
{
    static struct symbolizer symbolizer; /* its thread runs until the process ends */
    room_volunteer();
    mallopt(M_ARENA_MAX, 1);
    symbolizer_start(&symbolizer, file, false);
    struct scrapes scrapes = {.background = {.file = file, .symbolizer = &symbolizer},
                              .is_on_loopback = is_on_loopback,
                              .attachment = file->header->attachment};
    struct tree_life life = {.file = file, .attachment = scrapes.attachment};
    while (!has_ended(&life) || scrapes_hurry(&scrapes)) {
        int turn_ms = scrapes_advance(&scrapes);
        struct http_client *client =
            http_advance(server, turn_ms < LOOK_GAP_MS ? turn_ms : LOOK_GAP_MS);
        if (client && life.empty_looks >= LOOKS_TO_BE_SURE)
            http_refuse(client, "503 Service Unavailable", "the recording has ended");
        else if (client)
            scrapes_take_in(&scrapes, client);
    }
}
