/* `libtrace manual`, which the build runs: the reference page, the man pages and completion, all
 * from the tables of commands and settings. */
#include "export/cli/catalog.h"
#include "export/cli/commands.h"
#include "export/cli/completion.h"
#include "export/cli/markup.h"
#include "export/cli/version.h"
#include "preload/format/settings.h"
#include "symbolize/base/memory.h"

static const char about_settings[] =
    "Settings are environment variables, read when the first traced process starts. Each is\n"
    "also a flag of `libtrace run`. A bad value or an unknown `LIBTRACE_` name prints one line,\n"
    "and the program runs with the default. `libtrace run` refuses a bad flag instead.";

static const char about_values[] =
    "Sizes are written like `4096`, `4k`, `4 KiB` or `1.5M`, in powers of 1024. Durations\n"
    "take `ns`, `us`, `ms`, `s`, `m` or `h`; a bare number is microseconds. Case and surrounding\n"
    "spaces do not matter, and an empty value means unset.";

static const char about_output[] =
    "A relative `LIBTRACE_OUTPUT` starts where the first process did, and a name that ends in\n"
    "`.json` gives Chrome's format. A trace gets mode 0600, since it holds command lines.";

static const char about_statuses[] =
    "`run` ends as its program did, or with 126 or 127 if it cannot run or find it. Other\n"
    "commands give 0 when done, 1 when the condition of a `--fail` flag was met, and 2 for bad\n"
    "usage, unreadable input or any other failure.";

static void write_settings(const struct markup *markup, FILE *out)
{
    static const char *const columns[] = {"Variable", "Meaning", "Default", "Accepts", NULL};
    markup->heading(1, "Settings", out);
    markup->paragraph(about_settings, out);
    markup->paragraph(about_values, out);
    markup->paragraph(about_output, out);
    markup->table(columns, out);
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting_spec *spec = &setting_specs[i];
        char *name = xasprintf("`%s`", spec->name);
        char *fallback = spec->fallback ? xasprintf("`%s`", spec->fallback) : xstrdup("");
        markup->row(columns, (const char *[]){name, spec->help, fallback, spec->accepts}, out);
        free(fallback);
        free(name);
    }
}

static void write_flags(const struct markup *markup, const struct flag *flag, FILE *out)
{
    static const char *const columns[] = {"Flag", "Meaning", NULL};
    if (flag->name)
        markup->table(columns, out);
    for (; flag->name; flag++) {
        char *letter = flag->letter ? xasprintf("`-%c`, ", flag->letter) : xstrdup("");
        char *name = xasprintf("%s`--%s%s%s`", letter, flag->name, flag->value ? " " : "",
                               flag->value ? flag->value : "");
        markup->row(columns, (const char *[]){name, flag->help}, out);
        free(name);
        free(letter);
    }
}

static void write_commands(const struct markup *markup, FILE *out)
{
    markup->heading(1, "Commands", out);
    markup->paragraph("An optional TRACE is the newest `.pftrace` file in the current folder.",
                      out);
    CATALOG_EACH (command) {
        char *usage = command_usage(command);
        markup->heading(2, command->name, out);
        markup->literal(usage, out);
        markup->paragraph(command->purpose, out);
        write_flags(markup, command_flags(command), out);
        if (command->example) {
            markup->paragraph("For example:", out);
            markup->literal(command->example, out);
        }
        free(usage);
    }
    markup->heading(1, "Exit status", out);
    markup->paragraph(about_statuses, out);
}

static void write_reference(FILE *out)
{
    fputs("# Settings and commands\n\n"
          "<!-- `make docs` writes this page from the tables in preload/format and export/cli. "
          "-->\n",
          out);
    write_settings(&markup_markdown, out);
    write_commands(&markup_markdown, out);
}

static void start_man_page(int section, const char *name, const char *synopsis, FILE *out)
{
    fprintf(out,
            ".TH LIBTRACE %d " VERSION_DATE " \"libtrace " VERSION "\"\n.nr HY 0\n.nh\n.ad l\n",
            section);
    markup_roff.heading(1, "Name", out);
    markup_roff.paragraph(name, out);
    markup_roff.heading(1, "Synopsis", out);
    markup_roff.paragraph(synopsis, out);
    markup_roff.heading(1, "Description", out);
    markup_roff.paragraph(CATALOG_PURPOSE, out);
}

static void write_command_page(FILE *out)
{
    start_man_page(1, "libtrace - trace a program's allocations, file I/O and waits",
                   "`libtrace` COMMAND [flags] ...", out);
    write_commands(&markup_roff, out);
    markup_roff.heading(1, "See also", out);
    markup_roff.paragraph("`libtrace`(7) for the library and its settings.", out);
}

static void write_library_page(FILE *out)
{
    start_man_page(7, "libtrace - the preloaded tracing library and its settings",
                   "`LD_PRELOAD=libtrace.so` PROGRAM ...", out);
    markup_roff.paragraph("One trace covers the program and its descendants. Open it in\n"
                          "https://ui.perfetto.dev, or run `libtrace report`. Linking with\n"
                          "`pkg-config --libs libtrace` has the same effect as preloading.",
                          out);
    write_settings(&markup_roff, out);
    markup_roff.heading(1, "See also", out);
    markup_roff.paragraph("`libtrace`(1), `ld.so`(8)", out);
}

static int run(const struct arguments *arguments)
{
    static const struct {
        const char *name;
        void (*write)(FILE *out);
    } pages[] = {{"markdown", write_reference},
                 {"man1", write_command_page},
                 {"man7", write_library_page},
                 {"bash", completion_write_bash}};
    for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
        if (strcmp(arguments->operands[0], pages[i].name) == 0) {
            pages[i].write(stdout);
            return STATUS_DONE;
        }
    struct error error;
    fail(&error, "no page '%s'; choose %s", arguments->operands[0], command_manual.operands);
    return command_fail(&error);
}

const struct command command_manual = {.name = "manual",
                                       .operands = "markdown|man1|man7|bash",
                                       .min_operands = 1,
                                       .max_operands = 1,
                                       .run = run};
