/* The ways in which a process ends by itself. */
#include "preload/hooks/exit.h"

#include <stdlib.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/life/ending.h"

static __thread int quick_exit_status;

static void after_other_handlers(int status, void *unused)
{
    (void)unused;
    ending_note(ENDING_EXIT, status, LIBC(exit));
}

static void after_other_quick_handlers(void *unused)
{
    (void)unused;
    ending_note(ENDING_AT_ONCE, quick_exit_status, LIBC(quick_exit));
}

HOOK int __cxa_atexit(void (*handler)(void *), void *argument, void *module);
HOOK int __cxa_at_quick_exit(void (*handler)(void *), void *module);

void exit_register_handlers(void)
{
    static bool done;
    if (done || !real_glibc())
        return;
    done = true;
    REAL(on_exit)(after_other_handlers, NULL);
    REAL(__cxa_at_quick_exit)(after_other_quick_handlers, NULL);
}

WRAP(int, on_exit, (void (*handler)(int, void *), void *argument), (handler, argument),
     exit_register_handlers(), )
WRAP(int, __cxa_atexit, (void (*handler)(void *), void *argument, void *module),
     (handler, argument, module), exit_register_handlers(), )
WRAP(int, __cxa_at_quick_exit, (void (*handler)(void *), void *module), (handler, module),
     exit_register_handlers(), )

static NOINLINE _Noreturn void exit_at_once(void (*real)(int), void (*libcs)(int), int status)
{
    ending_note(real == libcs ? ENDING_AT_ONCE : ENDING_INTERPOSED, status, exit_at_once);
    real(status);
    __builtin_unreachable();
}

HOOK void _exit(int status)
{
    exit_at_once(REAL(_exit), LIBC(_exit), status);
}

HOOK void _Exit(int status)
{
    exit_at_once(REAL(_Exit), LIBC(_Exit), status);
}

HOOK void quick_exit(int status)
{
    quick_exit_status = status;
    REAL(quick_exit)(status);
    __builtin_unreachable();
}
