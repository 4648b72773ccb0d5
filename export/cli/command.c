#include "export/cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>

#include "export/arguments/symbol_flags.h"
#include "export/base/progress.h"
#include "export/base/terminal.h"
#include "preload/format/settings.h"
#include "symbolize/base/memory.h"

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 28 };

int command_fail(const struct error *error)
{
    progress_end();
    terminal_say("%s", error->message);
    return STATUS_BAD_USE;
}

static struct flag flag_for(const struct setting_spec *spec)
{
    static const char *const values[] = {
        [SETTING_SIZE] = "SIZE",       [SETTING_DURATION] = "TIME",     [SETTING_NUMBER] = "N",
        [SETTING_CATEGORIES] = "LIST", [SETTING_CHOICE] = "NAME",       [SETTING_TEXT] = "TEXT",
        [SETTING_OUTPUT] = "FILE",     [SETTING_SIZE_OR_SHARE] = "SIZE"};
    char *name = xstrdup(strchr(spec->name, '_') + 1);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower(*letter));
    return (struct flag){name, spec->type == SETTING_OUTPUT ? 'o' : 0, values[spec->type],
                         spec->help};
}

static const struct flag *list_flags(const struct command *command)
{
    VEC(struct flag) flags = {0};
    if (command->complete_help)
        command->complete_help();
    for (size_t i = 0; command->takes_settings && i < setting_count; i++)
        VEC_PUSH(&flags, flag_for(&setting_specs[i]));
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        VEC_PUSH(&flags, *flag);
    for (const struct flag *flag = symbol_flags; command->reads_traces && flag->name; flag++)
        VEC_PUSH(&flags, *flag);
    VEC_PUSH(&flags, (struct flag){0});
    return flags.items;
}

const struct flag *command_flags(const struct command *command)
{
    static VEC(struct listed {
        const struct command *command;
        const struct flag *flags;
    }) known;
    VEC_EACH (listed, &known)
        if (listed->command == command)
            return listed->flags;
    VEC_PUSH(&known, (struct listed){command, list_flags(command)});
    return VEC_LAST(&known)->flags;
}

bool command_export_settings(const struct command *command, const struct arguments *arguments,
                             struct error *error)
{
    struct settings checked;
    settings_init(&checked);
    VEC_EACH (given, &arguments->flags) {
        const struct setting_spec *spec = &setting_specs[given->flag - command_flags(command)];
        if (spec >= setting_specs + setting_count)
            continue;
        const char *value = !*given->value && spec->type == SETTING_SWITCH ? "1" : given->value;
        if (!settings_set(&checked, spec, value))
            return fail(error, "--%s accepts %s, not '%s'", given->flag->name, spec->accepts,
                        value);
        setenv(spec->name, value, true);
    }
    return true;
}

char *command_usage(const struct command *command)
{
    return xasprintf("libtrace %s %s%s", command->name,
                     command_flags(command)->name ? "[flags] " : "", command->operands);
}

void command_print_help(const struct command *command, FILE *out)
{
    const struct flag *flags = command_flags(command);
    char *usage = command_usage(command);
    fprintf(out, "Usage: %s\n\n%s\n", usage,
            command->purpose ? command->purpose : "For libtrace's own use.");
    free(usage);
    if (flags->name)
        fputs("\nFlags:\n", out);
    for (const struct flag *flag = flags; flag->name; flag++) {
        int width = fprintf(out, flag->letter ? "  -%c, " : "      ", flag->letter);
        width += fprintf(out, "--%s %s", flag->name, flag->value ? flag->value : "");
        fprintf(out, "%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", flag->help);
    }
    if (command->example)
        fprintf(out, "\nExample:\n  %s\n", command->example);
}

struct getopt_tables {
    VEC(struct option) options;
    VEC(char) letters;
};

static struct getopt_tables tables_for(const struct command *command)
{
    struct getopt_tables tables = {0};
    for (const char *letter = command->runs_program ? "+:h" : ":h"; *letter; letter++)
        VEC_PUSH(&tables.letters, *letter);
    const struct flag *flags = command_flags(command);
    for (int i = 0; flags[i].name; i++) {
        /* A setting that is a switch may also be given a value, as in its variable. */
        int without_value = command->takes_settings ? optional_argument : no_argument;
        VEC_PUSH(&tables.options,
                 (struct option){flags[i].name, flags[i].value ? required_argument : without_value,
                                 NULL, FIRST_LONG_CODE + i});
        if (flags[i].letter)
            VEC_PUSH(&tables.letters, flags[i].letter);
        if (flags[i].letter && flags[i].value)
            VEC_PUSH(&tables.letters, ':');
    }
    VEC_PUSH(&tables.options, (struct option){"help", no_argument, NULL, 'h'});
    VEC_PUSH(&tables.options, (struct option){0});
    VEC_PUSH(&tables.letters, '\0');
    return tables;
}

static const struct flag *flag_of(const struct flag *flags, int code)
{
    if (code >= FIRST_LONG_CODE)
        return &flags[code - FIRST_LONG_CODE];
    while (flags->name && flags->letter != code)
        flags++;
    return flags->name ? flags : NULL;
}

/* Returns the code that ended the flags: -1 if all were good. */
static int parse_flags(const struct command *command, int argc, char **argv,
                       struct arguments *arguments)
{
    struct getopt_tables tables = tables_for(command);
    int code;
    while ((code = getopt_long(argc, argv, tables.letters.items, tables.options.items, NULL)) >=
           0) {
        const struct flag *flag = flag_of(command_flags(command), code);
        if (!flag)
            break;
        VEC_PUSH(&arguments->flags, (struct given_flag){flag, optarg ? optarg : ""});
    }
    VEC_FREE(&tables.options);
    VEC_FREE(&tables.letters);
    arguments->operands = argv + optind;
    arguments->count = argc - optind;
    return code;
}

static int run_parsed(const struct command *command, const struct arguments *arguments, int code)
{
    struct error error;
    const char *name = command->name;
    if (code == 'h') {
        command_print_help(command, stdout);
        return STATUS_DONE;
    }
    if (code == ':')
        fail(&error, "%s needs a value; see libtrace %s --help", arguments->operands[-1], name);
    else if (code >= 0 && optopt >= FIRST_LONG_CODE)
        fail(&error, "--%s takes no value", flag_of(command_flags(command), optopt)->name);
    else if (code >= 0 && optopt)
        fail(&error, "unknown flag -%c; see libtrace %s --help", optopt, name);
    else if (code >= 0)
        fail(&error, "unknown flag %s; see libtrace %s --help", arguments->operands[-1], name);
    else if (arguments->count < command->min_operands ||
             (command->max_operands >= 0 && arguments->count > command->max_operands))
        fail(&error, "usage: libtrace %s %s; see libtrace %s --help", name, command->operands,
             name);
    else if (!command->reads_traces || symbol_flags_apply(arguments, &error))
        return command->run(arguments);
    return command_fail(&error);
}

int command_main(const struct command *command, int argc, char **argv)
{
    struct arguments arguments = {0};
    int code = parse_flags(command, argc, argv, &arguments);
    int status = run_parsed(command, &arguments, code);
    VEC_FREE(&arguments.flags);
    progress_end();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        terminal_say("cannot write to standard output: %s", strerror(errno));
        return STATUS_BAD_USE;
    }
    return status;
}
