#include "preload/base/invariant.h"

#include "preload/base/say.h"

#ifdef LIBTRACE_CHECKED
void invariant_failed(const char *file, const char *function, const char *condition)
{
    SAY(file, ": ", function, ": this must hold: ", condition);
    __builtin_trap();
}
#endif
