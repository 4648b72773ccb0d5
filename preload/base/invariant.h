/* Facts that the library's code counts on. Only the checked build, which the tests run, looks at
 * them: a user's program is never ended by us. */
#pragma once

#ifdef LIBTRACE_CHECKED
#define INVARIANT(condition) \
    ((condition) ? (void)0 : invariant_failed(__FILE__, __func__, #condition))
#else
#define INVARIANT(condition) ((void)sizeof(condition))
#endif

/* Says what failed on stderr, and ends the process. */
_Noreturn void invariant_failed(const char *file, const char *function, const char *condition);
