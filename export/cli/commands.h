/* Every command, in the order in which help lists them. Each is defined in a file of its own. */
#pragma once

#include "export/cli/command.h"

#define COMMANDS(X) \
    X(run)          \
    X(attach)       \
    X(report)       \
    X(diff)         \
    X(open)         \
    X(export)       \
    X(merge)        \
    X(snapshot)     \
    X(serve)        \
    X(start)        \
    X(stop)         \
    X(recover)      \
    X(symbolize)    \
    X(manual)       \
    X(watch)        \
    X(exec)

#define DECLARE_COMMAND(name) extern const struct command command_##name;
COMMANDS(DECLARE_COMMAND)
