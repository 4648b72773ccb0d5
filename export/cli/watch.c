#include <unistd.h>

#include "export/cli/commands.h"
#include "export/watch/watcher.h"

static int run(const struct arguments *arguments)
{
    struct error error;
    if (!watcher_run(arguments->operands[0], arguments->operands[1], &error))
        return command_fail(&error);
    _exit(STATUS_DONE); /* without exit handlers, which its other threads would race */
}

const struct command command_watch = {.name = "watch",
                                      .operands = "RECORDING TRACE",
                                      .min_operands = 2,
                                      .max_operands = 2,
                                      .run = run};
