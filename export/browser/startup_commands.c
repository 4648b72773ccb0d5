#include "export/browser/startup_commands.h"

#include <ctype.h>

#include "export/overview/slices.h"
#include "export/trace/perfetto.h"
#include "symbolize/base/memory.h"

static bool load(const char *path, enum perfetto_parts parts, struct model *model)
{
    model_init(model);
    return perfetto_read(path, parts, model, &(struct error){0});
}

/* A group's title is its process's name and pid. The name is the program's own text, so all that
 * could mean something to a pattern, to JSON or to a terminal is matched by a wildcard. */
static char *pattern_of(const struct model *model, process_id id)
{
    int32_t pid = model->processes.items[id].timeline_pid;
    char *name = model_process_label(model, id, pid);
    size_t plain = 0;
    while (isalnum((unsigned char)name[plain]) || (name[plain] && strchr(" _-:", name[plain])))
        plain++;
    char *pattern =
        xasprintf("|%.*s%s %d", (int)plain, name, name[plain] ? "[\\\\s\\\\S]*" : "", pid);
    free(name);
    return pattern;
}

static char *main_process_pattern(const char *path)
{
    struct model model;
    bool loaded = load(path, PERFETTO_TOTALS, &model);
    if (loaded && model.processes.count > 2 && findings_need_counters(&model)) {
        model_free(&model);
        loaded = load(path, PERFETTO_EVERYTHING, &model);
    }
    struct findings findings = {0};
    if (loaded && model.processes.count > 2)
        findings_build(&model, NULL, &findings);
    process_id id = loaded ? overview_main_process(&model, &findings) : 0;
    char *pattern = id ? pattern_of(&model, id) : xstrdup("");
    findings_free(&findings);
    model_free(&model);
    return pattern;
}

static char *encode_for_url(const char *text)
{
    char *encoded = xmalloc(3 * strlen(text) + 1), *end = encoded;
    for (; *text; text++)
        if (isalnum((unsigned char)*text) || strchr("._-", *text))
            *end++ = *text;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*text);
    *end = '\0';
    return encoded;
}

char *startup_commands_for(const char *path)
{
    char *process = main_process_pattern(path);
    char *commands = xasprintf(
        "[{\"id\":\"dev.perfetto.ExpandTracksByRegex\",\"args\":[\"^(" OVERVIEW_NAME "%s)$\"]}]",
        process);
    char *encoded = encode_for_url(commands);
    free(commands);
    free(process);
    return encoded;
}
