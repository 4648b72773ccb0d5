#include "export/analysis/suppressions.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "symbolize/base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* A pattern matches anywhere in a name, unless ^ or $ anchors it. Only * is a wildcard. */
static char *glob_for(const char *pattern, size_t length, bool to_end)
{
    char *glob = xmalloc(2 * length + 3), *out = glob;
    const char *end = pattern + length;
    if (*pattern == '^')
        pattern++;
    else
        *out++ = '*';
    if (end > pattern && end[-1] == '$') {
        end--;
        to_end = true;
    }
    for (; pattern < end; pattern++) {
        if (strchr("?[\\", *pattern))
            *out++ = '\\';
        *out++ = *pattern;
    }
    if (!to_end)
        *out++ = '*';
    *out = '\0';
    return glob;
}

/* A comment starts at a # that begins the line or follows a space. */
static void cut_comment(char *line)
{
    for (char *mark = line; (mark = strchr(mark, '#')); mark++)
        if (mark == line || isspace((unsigned char)mark[-1])) {
            *mark = '\0';
            return;
        }
}

static bool add_rule(struct suppressions *suppressions, char *line)
{
    char *colon = strchr(line, ':');
    if (!colon)
        return false;
    *colon = '\0';
    const char *type = trimmed(line), *pattern = trimmed(colon + 1);
    enum finding_kind kind =
        strcasecmp(type, "leak") ? finding_kind_named(type, strlen(type)) : FINDING_GROWTH;
    if (kind == FINDING_KINDS || kind == FINDING_UNSEEN || !*pattern)
        return false;
    size_t length = strlen(pattern), name_length = strcspn(pattern, "(");
    bool has_parameters = name_length < length && name_length > 1;
    VEC_PUSH(&suppressions->rules,
             (struct suppression){kind, glob_for(pattern, length, false),
                                  has_parameters ? glob_for(pattern, name_length, true) : NULL});
    return true;
}

/* Lines may end in LF, CR LF or CR. */
static bool add_rules(struct suppressions *suppressions, char *text, const char *path,
                      struct error *error)
{
    for (unsigned number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        cut_comment(line);
        line = trimmed(line);
        fail(error, "%s:%u: expected leak:PATTERN or KIND:PATTERN, not '%.100s'", path, number,
             line);
        if (*line && !add_rule(suppressions, line))
            return false;
    }
    return true;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    bool read = true;
    if (ferror(file))
        read = fail(error, "cannot read %s: %s", path, strerror(errno));
    else if (length > 0 && !text[length - 1])
        read = fail(error, "%s is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
    else if (length > 0)
        read = add_rules(suppressions, text, path, error);
    free(text);
    fclose(file);
    return read;
}

static bool matches(const char *glob, const struct model *model, string_id text)
{
    return glob && text && fnmatch(glob, model_string(model, text), 0) == 0;
}

void suppressions_bind(struct suppressions *suppressions, const struct model *model)
{
    free(suppressions->frame_kinds);
    suppressions->frame_kinds = xcalloc(model->frames.count, sizeof(unsigned));
    for (frame_id id = 1; id < model->frames.count; id++) {
        const struct model_frame *frame = &model->frames.items[id];
        VEC_EACH (rule, &suppressions->rules)
            if (matches(rule->glob, model, frame->function) ||
                matches(rule->function_glob, model, frame->function) ||
                matches(rule->glob, model, frame->file) ||
                matches(rule->glob, model, model->modules.items[frame->module].path))
                suppressions->frame_kinds[id] |= 1u << rule->kind;
    }
}

bool suppressions_cover(const struct suppressions *suppressions, const struct model *model,
                        enum finding_kind kind, stack_id id)
{
    if (!suppressions || !suppressions->rules.count)
        return false;
    const struct model_stack *stack = &model->stacks.items[id];
    unsigned kinds = suppressions->frame_kinds[stack->caller];
    for (uint32_t i = 0; i < stack->depth; i++)
        kinds |= suppressions->frame_kinds[model->stack_frames.items[stack->first + i]];
    return kinds >> kind & 1;
}

void suppressions_free(struct suppressions *suppressions)
{
    VEC_EACH (rule, &suppressions->rules) {
        free(rule->glob);
        free(rule->function_glob);
    }
    VEC_FREE(&suppressions->rules);
    free(suppressions->frame_kinds);
    suppressions->frame_kinds = NULL;
}
