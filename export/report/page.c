#include "export/report/page.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "export/analysis/blame/program.h"
#include "export/base/terminal.h"
#include "export/base/utf8.h"
#include "symbolize/base/memory.h"

enum { MIN_WIDTH = 40, MIN_TEXT_COLUMNS = 16, MAX_COLUMNS = 10, GAP = 2 };

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool locale_is_utf8(void)
{
    const char *name = getenv(is_set("LC_ALL")     ? "LC_ALL"
                              : is_set("LC_CTYPE") ? "LC_CTYPE"
                                                   : "LANG");
    return name && (strcasestr(name, "utf-8") || strcasestr(name, "utf8"));
}

struct page page_for(FILE *out)
{
    struct winsize size;
    bool terminal = ioctl(fileno(out), TIOCGWINSZ, &size) == 0;
    const char *columns = getenv("COLUMNS"), *kind = getenv("TERM");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    if (width <= 0 && terminal)
        width = size.ws_col ? size.ws_col : 80;
    return (struct page){.out = out,
                         .width = width <= 0 ? 0 : (size_t)(width < MIN_WIDTH ? MIN_WIDTH : width),
                         .colour =
                             terminal && !is_set("NO_COLOR") && !(kind && !strcmp(kind, "dumb")),
                         .unicode = locale_is_utf8()};
}

static void put_part(const struct page *page, enum tone tone, const char *text, size_t bytes)
{
    static const char *const codes[] = {
        [TONE_STRONG] = "1", [TONE_FAINT] = "2", [TONE_ALARM] = "1;31", [TONE_CAUTION] = "1;33"};
    char *part = xstrndup(text, bytes);
    if (page->colour && tone != TONE_PLAIN)
        fprintf(page->out, "\033[%sm", codes[tone]);
    terminal_put(part, page->out);
    if (page->colour && tone != TONE_PLAIN)
        fputs("\033[m", page->out);
    free(part);
}

void page_put(const struct page *page, enum tone tone, const char *text)
{
    put_part(page, tone, text, strlen(text));
}

/* Steps past one character, and returns its columns. Our text is UTF-8 whatever the user's locale.
 */
static size_t take_character(const char **text)
{
    static locale_t utf8;
    const char *start = *text;
    size_t bytes = utf8_character_bytes(start, strnlen(start, MB_LEN_MAX));
    *text += bytes ? bytes : 1;
    if (bytes <= 1 || (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return 1;
    locale_t own = uselocale(utf8);
    wchar_t character = 0;
    mbrtowc(&character, start, bytes, &(mbstate_t){0});
    int columns = wcwidth(character);
    uselocale(own);
    return columns < 0 ? 1 : columns;
}

static size_t columns_of(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += take_character(&text);
    return columns;
}

/* The bytes of the longest start of the text that fits. */
static size_t bytes_within(const char *text, size_t columns)
{
    if (columns == SIZE_MAX)
        return strlen(text);
    const char *end = text, *next = text;
    for (size_t used = 0; *next && (used += take_character(&next)) <= columns;)
        end = next;
    return end - text;
}

static size_t room_after(const struct page *page, size_t used)
{
    if (!page->width)
        return SIZE_MAX;
    return page->width > used + MIN_TEXT_COLUMNS ? page->width - used : MIN_TEXT_COLUMNS;
}

/* A number stays with its unit, and a pid with its label. */
static bool is_good_break(const char *text, const char *space)
{
    const char *word = space;
    while (word > text && word[-1] != ' ')
        word--;
    word += strspn(word, "~([");
    bool is_number = isdigit((unsigned char)*word) && isdigit((unsigned char)space[-1]) &&
                     word + strspn(word, "0123456789.,") == space;
    return !is_number && strncmp(word, "pid ", strlen("pid ")) != 0;
}

/* The bytes of the text's first line. Only a word that is longer than a line is cut. */
static size_t line_bytes(const char *text, size_t columns)
{
    size_t bytes = bytes_within(text, columns), last_space = 0;
    for (size_t at = text[bytes] ? bytes : 0; at; at--) {
        if (text[at] != ' ' || text[at - 1] == ' ')
            continue;
        if (is_good_break(text, text + at))
            return at;
        last_space = last_space ? last_space : at;
    }
    return last_space ? last_space : bytes;
}

static void wrap(const struct page *page, size_t used, size_t indent, enum tone tone,
                 const char *text)
{
    for (;; used = indent) {
        size_t bytes = line_bytes(text, room_after(page, used));
        put_part(page, tone, text, bytes);
        fputc('\n', page->out);
        text += bytes + strspn(text + bytes, " ");
        if (!*text)
            return;
        fprintf(page->out, "%*s", (int)indent, "");
    }
}

void page_wrap(const struct page *page, size_t indent, enum tone tone, const char *text)
{
    wrap(page, indent, indent, tone, text);
}

void page_item(const struct page *page, const char *text)
{
    wrap(page, 0, GAP, TONE_PLAIN, text);
}

void page_line(const struct page *page, size_t indent, enum tone tone, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = xvasprintf(format, values);
    va_end(values);
    fprintf(page->out, "%*s", (int)indent, "");
    page_wrap(page, indent, tone, text);
    free(text);
}

static void put_shortened(const struct page *page, size_t used, enum tone tone, const char *text)
{
    size_t room = room_after(page, used);
    const char *wrapper = text[bytes_within(text, room)] ? strstr(text, " (via ") : NULL;
    if (wrapper && text + bytes_within(text, room) >= wrapper) { /* it matters least */
        put_part(page, tone, text, wrapper - text);
        text = "";
    } else if (text[bytes_within(text, room)]) {
        size_t head = (room - strlen("...")) / 2, tail = room - strlen("...") - head;
        put_part(page, tone, text, bytes_within(text, head));
        page_put(page, tone, "...");
        for (size_t left = columns_of(text); left > tail;)
            left -= take_character(&text);
    }
    page_put(page, tone, text);
    fputc('\n', page->out);
}

static bool is_start_up(const struct model *model, frame_id frame)
{
    return model->frames.items[frame].flags & FRAME_RUNTIME ||
           strcmp(frame_name(model, frame), "_start") == 0;
}

/* Whether the program called this function of the runtime: in its source, or, if only inlined ones
 * lie between, in its machine code. */
static bool enters_runtime(const struct model *model, stack_id stack, uint32_t depth)
{
    bool is_inlined = model->frames.items[stack_frame(model, stack, depth)].flags & FRAME_INLINED;
    unsigned flags;
    do
        flags = model->frames.items[stack_frame(model, stack, ++depth)].flags;
    while (!is_inlined && flags & FRAME_RUNTIME && flags & FRAME_INLINED);
    return !(flags & FRAME_RUNTIME);
}

void page_stack(const struct page *page, size_t indent, const struct model *model, stack_id stack)
{
    uint32_t depth = model->stacks.items[stack].depth;
    while (depth > 1 && is_start_up(model, stack_frame(model, stack, depth - 1)))
        depth--;
    for (uint32_t i = 0; i < depth; i++) {
        frame_id frame = stack_frame(model, stack, i);
        bool runtime = model->frames.items[frame].flags & FRAME_RUNTIME;
        if (runtime && i + 1 < depth && !enters_runtime(model, stack, i))
            continue;
        fprintf(page->out, "%*s", (int)indent, "");
        put_shortened(page, indent, runtime ? TONE_FAINT : TONE_PLAIN, PLACE(model, frame, 0));
    }
}

struct sparkline page_sparkline(const struct page *page, const struct trend *trend)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct sparkline line = {""};
    double top = trend_max(trend) - trend->floor;
    if (!page->unicode || top <= 0)
        return line;
    char *end = stpcpy(line.text, "  ");
    for (uint32_t i = 0; i < trend->count; i++)
        end = stpcpy(end, bars[lround(fmax(trend->values[i] - trend->floor, 0) / top * 7)]);
    return line;
}

struct table_row *table_add(struct table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    VEC_PUSH(&table->rows, (struct table_row){xvasprintf(format, values), 0});
    va_end(values);
    return VEC_LAST(&table->rows);
}

/* Returns the number of aligned columns. */
static size_t measure_columns(const struct table *table, size_t widths[MAX_COLUMNS])
{
    size_t count = 0;
    for (const char *at = table->rows.items->cells; count < MAX_COLUMNS && (at = strchr(at, '\t'));
         at++)
        count++;
    VEC_EACH (row, &table->rows) {
        const char *cell = row->cells;
        for (size_t i = 0; i < count; i++) {
            size_t length = strcspn(cell, "\t");
            widths[i] = length > widths[i] ? length : widths[i];
            cell += length + (cell[length] != '\0');
        }
    }
    return count;
}

static void print_rows(const struct table *table, const struct page *page)
{
    size_t widths[MAX_COLUMNS] = {0}, count = measure_columns(table, widths);
    VEC_EACH (row, &table->rows) {
        enum tone tone = row == table->rows.items ? TONE_FAINT : TONE_PLAIN;
        const char *cell = row->cells;
        size_t used = GAP;
        for (size_t i = 0; i < count; i++) {
            size_t length = strcspn(cell, "\t");
            fprintf(page->out, "%*s", (int)(GAP + widths[i] - length), "");
            put_part(page, tone, cell, length);
            cell += length + (cell[length] != '\0');
            used += widths[i] + GAP;
        }
        fprintf(page->out, "%*s", GAP, "");
        put_shortened(page, used, tone, cell);
        if (row->stack)
            page_stack(page, used + GAP, table->model, row->stack);
    }
}

void table_print(struct table *table, const struct page *page, const char *title)
{
    if (table->rows.count > 1) {
        fputc('\n', page->out);
        page_line(page, 0, TONE_STRONG, "%s", title);
        print_rows(table, page);
    }
    VEC_EACH (row, &table->rows)
        free(row->cells);
    VEC_FREE(&table->rows);
}
