#include "preload/sync/openmp.h"

#include "preload/base/real.h"
#include "preload/process/tracer.h"
#include "unwind/object.h"

/* The first name is of GCC's interface, and the second of LLVM's and Intel's. */
void openmp_note_thread(uintptr_t routine)
{
    struct unwind_object object;
    if (unwind_find_object(routine, &object) &&
        (real_find_in(object.link_map, "GOMP_barrier", NULL) ||
         real_find_in(object.link_map, "__kmpc_barrier", NULL)))
        tracer_set_flag(UNSEEN_OPENMP);
}
