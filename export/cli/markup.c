#include "export/cli/markup.h"

#include <stdbool.h>
#include <string.h>

/* ---- Markdown ---- */

static void markdown_heading(int level, const char *text, FILE *out)
{
    fprintf(out, "\n%s %s\n", level == 1 ? "##" : "###", text);
}

static void markdown_paragraph(const char *text, FILE *out)
{
    fprintf(out, "\n%s\n", text);
}

static void markdown_literal(const char *line, FILE *out)
{
    fputs("\n    ", out);
    for (; *line; line++)
        if (*line == '\n')
            fputs("\n    ", out);
        else
            fputc(*line, out);
    fputc('\n', out);
}

static void markdown_row(const char *const *columns, const char *const *cells, FILE *out)
{
    for (; *columns; columns++, cells++) {
        fputs("| ", out);
        bool literal = false;
        for (const char *letter = *cells; *letter; letter++) {
            literal ^= *letter == '`';
            if (*letter == '|' || (!literal && strchr("*<", *letter)))
                fputc('\\', out);
            fputc(*letter == '\n' ? ' ' : *letter, out);
        }
        fputc(' ', out);
    }
    fputs("|\n", out);
}

static void markdown_table(const char *const *columns, FILE *out)
{
    fputc('\n', out);
    markdown_row(columns, columns, out);
    for (; *columns; columns++)
        fputs("|---", out);
    fputs("|\n", out);
}

const struct markup markup_markdown = {markdown_heading, markdown_paragraph, markdown_literal,
                                       markdown_table, markdown_row};

/* ---- roff ---- */

static const char *roff_escape(char letter)
{
    switch (letter) {
    case '\\':
        return "\\e";
    case '-':
        return "\\-";
    case '\'':
        return "\\(aq";
    case '~':
        return "\\(ti";
    default:
        return NULL;
    }
}

static void roff_line(const char *text, FILE *out)
{
    bool bold = false;
    for (const char *letter = text; *letter; letter++) {
        if (*letter == '.' && (letter == text || letter[-1] == '\n'))
            fputs("\\&", out);
        if (*letter == '`') {
            bold = !bold;
            fputs(bold ? "\\fB" : "\\fR", out);
        } else if (roff_escape(*letter)) {
            fputs(roff_escape(*letter), out);
        } else {
            fputc(*letter, out);
        }
    }
    fputc('\n', out);
}

/* A heading starts a paragraph itself, and checkers object to a second start. */
static bool after_heading;

static void roff_heading(int level, const char *text, FILE *out)
{
    fputs(level == 1 ? ".SH " : ".SS ", out);
    for (; *text; text++)
        fputc(level == 1 && *text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text, out);
    fputc('\n', out);
    after_heading = true;
}

static void roff_paragraph(const char *text, FILE *out)
{
    fputs(after_heading ? "" : ".PP\n", out);
    after_heading = false;
    roff_line(text, out);
}

static void roff_literal(const char *line, FILE *out)
{
    fputs(after_heading ? ".RS 4\n.EX\n" : ".PP\n.RS 4\n.EX\n", out);
    after_heading = false;
    roff_line(line, out);
    fputs(".EE\n.RE\n", out);
}

static void roff_table(const char *const *columns, FILE *out)
{
    (void)columns, (void)out;
    after_heading = false;
}

static void roff_row(const char *const *columns, const char *const *cells, FILE *out)
{
    fputs(".TP\n", out);
    roff_line(cells[0], out);
    roff_line(cells[1], out);
    for (size_t i = 2; columns[i]; i++)
        if (*cells[i]) {
            fprintf(out, ".br\n%s: ", columns[i]);
            roff_line(cells[i], out);
        }
}

const struct markup markup_roff = {roff_heading, roff_paragraph, roff_literal, roff_table,
                                   roff_row};
