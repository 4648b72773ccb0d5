#include "export/analysis/rules/locks/parking.h"

static function_id own_function(const struct program *program, stack_id stack)
{
    return program_function(program, program_own_frame(program, stack));
}

/* A wrapper returns with its lock too. */
static bool parks_new_thread(const struct program *program, const struct model_call_total *wait)
{
    if (!(wait->traits & TRAIT_BORN_UNDER))
        return false;
    frame_id taker = program_own_frame(program, wait->holder_stack);
    return program_has_returned(program, taker, wait->holder_context) &&
           program_name_class(program, taker) != NAME_LOCK;
}

bool lock_parks_thread(const struct program *program, process_id process, string_id lock)
{
    const struct model_call_total *parked = NULL;
    VEC_EACH (wait, &program->model->totals.call_totals)
        if (wait->process == process && wait->object == lock && parks_new_thread(program, wait))
            parked = wait;
    if (!parked)
        return false;
    VEC_EACH (wait, &program->model->totals.call_totals)
        if (wait->process == process && wait->object == lock &&
            (wait->threads > 1 ||
             own_function(program, wait->stack) != own_function(program, parked->stack)))
            return false;
    return true;
}

void parking_waits_remove(const struct program *program, struct blame *holders)
{
    struct map parking = {0};
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *wait = suspect->row;
        if (parks_new_thread(program, wait))
            *map_slot(&parking, wait->object) =
                lock_parks_thread(program, wait->process, wait->object);
    }
    VEC_KEEP_IF(suspect, &holders->suspects,
                !map_get(&parking, ((const struct model_call_total *)suspect->row)->object));
    map_free(&parking);
}
