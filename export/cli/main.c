#include <signal.h>
#include <string.h>

#include "export/base/terminal.h"
#include "export/cli/catalog.h"
#include "export/cli/version.h"

static void print_help(FILE *out)
{
    fputs("Usage: libtrace COMMAND [flags] ...\n\n" CATALOG_PURPOSE "\n\nCommands:\n", out);
    CATALOG_EACH (command)
        fprintf(out, "  %-9s %.*s\n", command->name, (int)strcspn(command->purpose, "\n"),
                command->purpose);
    fputs("\nEach command has --help.\n\nExample:\n  libtrace run -- ./app && libtrace report\n",
          out);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_BAD_USE;
    }
    const struct command *command = catalog_find(argv[1]);
    if (command) {
        if (!command->runs_program)
            signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an error that we can report */
        return command_main(command, argc - 1, argv + 1);
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("libtrace " VERSION);
    } else if (strcmp(argv[1], "help") == 0 && argc > 2 && (command = catalog_find(argv[2]))) {
        command_print_help(command, stdout);
    } else if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
        print_help(stdout);
    } else {
        terminal_say("unknown command '%s'; see libtrace --help", argv[1]);
        return STATUS_BAD_USE;
    }
    return STATUS_DONE;
}
