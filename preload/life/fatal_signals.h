/* Under `--leaks all`, a handler of ours stands in for the default action of SIGHUP, SIGINT and
 * SIGTERM. It has the process scanned, and then ends it by the same signal. The program is shown
 * the default action. docs/design.md says why this is a handler.
 *
 * SIGPIPE has the handler too, but no scan. Its default action would overtake one of the three that
 * was sent first, since that takes effect only once a thread runs. */
#pragma once

#include "preload/base/private_signal.h"

/* At an image's start. A forked child inherits the handlers. */
void fatal_signals_start(void);

/* Whether the hooks must look after this signal at all. */
bool fatal_signals_include(int number);

/* For such a signal, if its action may have become the default. */
void fatal_signals_catch(int number);

/* After the program has set a signal stack. */
void fatal_signals_note_stack(const stack_t *stack);

/* If `handler` is ours, returns the default action that it stands for. Otherwise NULL. */
const struct kernel_action *fatal_signals_hidden_action(int number, const void *handler);

/* After the process has sent such a signal to `target`, a pid as kill takes it. */
void fatal_signals_after_kill(int target, int number);

/* Before a sandbox takes effect, and once we know of it. If the handler could then not end the
 * process by its signal, the default actions come back. */
void fatal_signals_before_sandbox(void);
