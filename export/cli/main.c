#include <signal.h>

#include "export/base/memory.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"

#define VERSION "0.1.0"
#define LIST_COMMAND(name) &command_##name,

static const struct command *const commands[] = {COMMANDS(LIST_COMMAND) NULL};

static void print_help(FILE *out)
{
    fputs("Usage: libtrace COMMAND [flags] ...\n\n"
          "Records a program's allocations, file I/O and waits, with their stacks, in a Perfetto\n"
          "trace, and names what to fix.\n\nCommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->purpose)
            fprintf(out, "  %-9s %.*s\n", (*command)->name, (int)strcspn((*command)->purpose, "\n"),
                    (*command)->purpose);
    fputs("\nEach command has --help.\n\nExample:\n  libtrace run -- ./app && libtrace report\n",
          out);
}

static const struct command *find_command(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

int main(int argc, char **argv)
{
    xmalloc_set_program_name("libtrace");
    if (argc < 2) {
        print_help(stderr);
        return STATUS_BAD_USE;
    }
    const struct command *command = find_command(argv[1]);
    if (command) {
        if (!command->runs_program)
            signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an error that we can report */
        return command_main(command, argc - 1, argv + 1);
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("libtrace " VERSION);
    } else if (strcmp(argv[1], "help") == 0 && argc > 2 && (command = find_command(argv[2]))) {
        command_print_help(command, stdout);
    } else if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
        print_help(stdout);
    } else {
        terminal_say("unknown command '%s'; see libtrace --help", argv[1]);
        return STATUS_BAD_USE;
    }
    return STATUS_DONE;
}
