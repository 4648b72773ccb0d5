#include "preload/hooks/hook.h"

#include <errno.h>

COLD void *hook_resolve(void *_Atomic *known, const char *name, void *stand_in)
{
    void *function = real_find_next(name, NULL);
    STORE(known, function);
    return function ? function : stand_in;
}

void *hook_null_with_enosys(void)
{
    errno = ENOSYS;
    return NULL;
}

int hook_return_enosys(void)
{
    return ENOSYS;
}
