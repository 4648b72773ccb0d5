#include "export/formats/chrome_ids.h"

#include "symbolize/base/memory.h"

int32_t chrome_ids_invent(struct chrome_ids *ids)
{
    while (map_get(&ids->taken, ++ids->last_invented))
        continue;
    return (int32_t)ids->last_invented;
}

void chrome_ids_assign(struct chrome_ids *ids, const struct model *model)
{
    *ids = (struct chrome_ids){.pids = xcalloc(model->processes.count, sizeof *ids->pids),
                               .tids = xcalloc(model->threads.count, sizeof *ids->tids),
                               .last_invented = FIRST_INVENTED_PID};
    struct map *owners = &ids->taken, threads = {0};
    VEC_EACH (thread, &model->threads)
        *map_slot(owners, (uint32_t)thread->tid) = UINT32_MAX;
    for (process_id id = 1; id < model->processes.count; id++)
        *map_slot(owners, (uint32_t)model->processes.items[id].timeline_pid) = id;
    for (thread_id id = 1; id < model->threads.count; id++)
        *map_slot(&threads, (uint32_t)model->threads.items[id].tid) = id;

    for (process_id id = 1; id < model->processes.count; id++) {
        int32_t pid = model->processes.items[id].timeline_pid;
        ids->pids[id] = map_get(owners, (uint32_t)pid) == id ? pid : chrome_ids_invent(ids);
    }
    for (thread_id id = 1; id < model->threads.count; id++) {
        const struct model_thread *thread = &model->threads.items[id];
        bool keeps = map_get(&threads, (uint32_t)thread->tid) == id;
        if (thread->tid == model->processes.items[thread->process].timeline_pid)
            ids->tids[id] = ids->pids[thread->process];
        else
            ids->tids[id] = keeps ? thread->tid : chrome_ids_invent(ids);
    }
    map_free(&threads);
}

void chrome_ids_free(struct chrome_ids *ids)
{
    free(ids->pids);
    free(ids->tids);
    map_free(&ids->taken);
}
