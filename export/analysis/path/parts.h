/* A critical path, summed by what each program did on it and where. */
#pragma once

#include "export/analysis/blame/program.h"
#include "export/model/path.h"

enum path_part_kind { PATH_COMPUTING, PATH_CALLS, PATH_WAKING, PATH_UNKNOWN };

extern const char *const path_part_kind_names[];

struct path_part {
    enum path_part_kind kind;
    string_id program, call;
    frame_id frame; /* of computing without CPU samples, the thread's start function; may be 0 */
    bool is_sampled;
    uint32_t threads; /* of computing without samples */
    uint64_t ns;
    uint64_t runnable_ns;    /* of that, about how long it waited for a core */
    uint64_t unexplained_ns; /* and how long for somebody who is not known */
    /* Of its longest stretch. */
    uint64_t longest_ns;
    process_id process;
    thread_id thread;
    stack_id stack;
};

struct path_parts {
    VEC(struct path_part) list; /* the largest first */
    uint64_t ns;
};

/* Returns, for each segment that is a call, the function that made it, looking through wrappers.
 * The caller frees it. */
frame_id *path_blame_calls(const struct program *program, struct path path);

/* `callers` is from the above, or NULL to have that called. The caller frees the list. */
struct path_parts path_parts_of(const struct program *program, struct path path,
                                const frame_id *callers);

/* Such as "in usleep from main app.c:12", without the program. The caller frees it. */
char *path_part_describe(const struct model *model, const struct path_part *part);
