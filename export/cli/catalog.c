#include "export/cli/catalog.h"

#include "export/cli/commands.h"

#define LIST_COMMAND(name) &command_##name,

const struct command *const catalog[] = {COMMANDS(LIST_COMMAND) NULL};

const struct command *catalog_find(const char *name)
{
    const struct command *const *command = catalog;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
