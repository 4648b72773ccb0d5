/* A command is declared once. Parsing, --help, the manual and shell completion come from that. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "export/arguments/flags.h"

enum { STATUS_DONE = 0, STATUS_CONDITION_MET = 1, STATUS_BAD_USE = 2 };

struct command {
    const char *name, *operands, *purpose, *example; /* no purpose: not listed */
    int min_operands, max_operands;                  /* -1 for any number */
    const struct flag *flags;                        /* up to one without a name; may be NULL */
    bool runs_program;                               /* flags end at the first operand */
    bool takes_settings;                             /* each setting is a flag */
    bool reads_traces;           /* it takes the symbol flags too, which trace_load obeys */
    void (*complete_help)(void); /* fills in what only a table can say; may be NULL */
    int (*run)(const struct arguments *arguments);
};

/* Prints the one line of a failure, and returns STATUS_BAD_USE. */
int command_fail(const struct error *error);

/* Returns all of a command's flags, up to one without a name. */
const struct flag *command_flags(const struct command *command);

/* Checks the flags that are settings, and puts them into the environment. */
bool command_export_settings(const struct command *command, const struct arguments *arguments,
                             struct error *error);

/* Returns "libtrace NAME [flags] OPERANDS", for the caller to free. */
char *command_usage(const struct command *command);

void command_print_help(const struct command *command, FILE *out);

/* Parses the words from the command's name on, and runs it. */
int command_main(const struct command *command, int argc, char **argv);
