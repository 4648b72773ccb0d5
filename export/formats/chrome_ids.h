/* The pids and tids of Chrome's format, in which each has one owner for the whole run. */
#pragma once

#include "export/model/model.h"

struct chrome_ids {
    int32_t *pids, *tids; /* by process and by thread */
    struct map taken;
    uint32_t last_invented;
};

/* The format cannot pass an id on, as an exec does. The last owner keeps it. */
void chrome_ids_assign(struct chrome_ids *ids, const struct model *model);
int32_t chrome_ids_invent(struct chrome_ids *ids);
void chrome_ids_free(struct chrome_ids *ids);
