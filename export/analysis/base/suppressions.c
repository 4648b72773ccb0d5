#include "export/analysis/base/suppressions.h"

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

/* A pattern matches anywhere in a name, unless ^ anchors its start or $ ends it. Only * is a
 * wildcard. `ending` stands for what may follow it otherwise. */
static char *glob_for(const char *pattern, const char *ending)
{
    char *glob = xmalloc(2 * strlen(pattern) + strlen(ending) + 2), *out = glob;
    if (*pattern == '^')
        pattern++;
    else
        *out++ = '*';
    for (; *pattern && *pattern != '$'; pattern++) {
        if (strchr("?[(\\", *pattern))
            *out++ = '\\';
        *out++ = *pattern;
    }
    stpcpy(out, *pattern ? "" : ending);
    return glob;
}

/* Steps past brackets and all that they hold; they may be left open. */
static const char *after_brackets(const char *at)
{
    int depth = 0;
    do
        depth += !!strchr("<([", *at) - !!strchr(">)]", *at);
    while (*++at && depth);
    return at;
}

/* LeakSanitizer's C++ names are whole: `void ns::Box<int>::add(long) const`. Ours have only scopes
 * and an identifier, so a pattern loses the rest too. Returns NULL if no name would be left. */
static char *function_glob_for(const char *pattern)
{
    char *name = xcalloc(strlen(pattern) + 1, 1), *out = name, *start = name + (*pattern == '^');
    bool is_whole = false, has_letter = false, in_operator = false;
    for (const char *at = pattern; *at;) {
        size_t kept = 1;
        if (!strncmp(at, "operator", strlen("operator"))) {
            kept = strlen("operator");
            kept += !strncmp(at + kept, "()", 2) ? 2 : strspn(at + kept, "<>=-[]");
            in_operator = true;
        } else if (strchr("<([", *at)) {
            bool is_anonymous = !strncmp(at, "(anonymous", strlen("(anonymous"));
            is_whole = !is_anonymous;
            at = after_brackets(at);
            at += strspn(at, is_anonymous ? ":" : "#0123456789"); /* as in {lambda()#1} */
            continue;
        } else if (*at == ' ' && !strncmp(at, " const", strlen(" const"))) {
            at += strlen(" const");
            continue;
        } else if (*at == ' ' && !in_operator) { /* after a return type */
            out = start;
            has_letter = false;
            at++;
            continue;
        }
        has_letter |= isalnum((unsigned char)*at) != 0;
        is_whole = false;
        out = mempcpy(out, at, kept);
        at += kept;
    }
    *out = '\0';
    char *glob = has_letter ? glob_for(name, is_whole ? "?(::*)" : "*") : NULL;
    free(name);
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
    enum finding_kind kind = finding_kind_named(type, strlen(type));
    if (kind == FINDING_KINDS || kind == FINDING_UNSEEN || !*pattern)
        return false;
    unsigned kinds = 1u << kind | (kind == FINDING_LEAK) << FINDING_GROWTH;
    VEC_PUSH(&suppressions->rules,
             (struct suppression){kinds, glob_for(pattern, "*"),
                                  strpbrk(pattern, "<([") ? function_glob_for(pattern) : NULL});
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

static unsigned kinds_for(const struct suppressions *suppressions, const char *text,
                          bool is_function)
{
    unsigned kinds = 0;
    VEC_EACH (rule, &suppressions->rules)
        if (*text &&
            (!fnmatch(rule->glob, text, 0) || (is_function && rule->function_glob &&
                                               !fnmatch(rule->function_glob, text, FNM_EXTMATCH))))
            kinds |= rule->kinds;
    return kinds;
}

void suppressions_bind(struct suppressions *suppressions, const struct model *model)
{
    free(suppressions->frame_kinds);
    suppressions->frame_kinds = xcalloc(model->frames.count, sizeof(unsigned));
    for (frame_id id = 1; id < model->frames.count; id++) {
        const struct model_frame *frame = &model->frames.items[id];
        const char *module = frame->module || frame->flags & FRAME_MARKER
                                 ? model_string(model, model->modules.items[frame->module].path)
                                 : "<unknown module>";
        suppressions->frame_kinds[id] =
            kinds_for(suppressions, model_string(model, frame->function), true) |
            kinds_for(suppressions, model_string(model, frame->file), false) |
            kinds_for(suppressions, module, false);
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

bool suppressions_cover_site(const struct suppressions *suppressions, const struct model *model,
                             enum finding_kind kind, const struct model_heap_site *site)
{
    return suppressions_cover(suppressions, model, kind, site->stack) ||
           (suppressions &&
            kinds_for(suppressions, model_string(model, site->allocator), true) >> kind & 1);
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
