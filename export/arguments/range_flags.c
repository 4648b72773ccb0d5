#include "export/arguments/range_flags.h"

#include <ctype.h>

#include "export/arguments/traces.h"
#include "export/base/numbers.h"
#include "export/base/terminal.h"
#include "preload/format/values.h"
#include "symbolize/base/memory.h"

/* As a setting's duration, but a bare number is seconds. */
static bool read_time(const struct arguments *arguments, const char *name, uint64_t *time_ns,
                      struct error *error)
{
    const char *text = flag_value(arguments, name);
    if (!text)
        return true;
    struct span value = span_trim((struct span){text, strlen(text)});
    bool is_bare = value.length && !isalpha((unsigned char)value.data[value.length - 1]);
    char *whole = xasprintf("%.*s%s", (int)value.length, value.data, is_bare ? "s" : "");
    int64_t ns;
    bool valid = value_parse_duration((struct span){whole, strlen(whole)}, &ns) && ns >= 0;
    free(whole);
    if (!valid)
        return fail(error,
                    "--%s takes a time from the run's start, such as 90, 2.5s or 300ms, not '%s'",
                    name, text);
    *time_ns = ns;
    return true;
}

bool range_flags_read(const struct arguments *arguments, struct range_request *request,
                      struct error *error)
{
    *request = (struct range_request){flag_value(arguments, "from") || flag_value(arguments, "to"),
                                      {.to_ns = UINT64_MAX}};
    struct range *range = &request->range;
    if (!read_time(arguments, "from", &range->from_ns, error) ||
        !read_time(arguments, "to", &range->to_ns, error))
        return false;
    if (request->is_given && flag_value(arguments, "capture"))
        return fail(error, "--capture cannot be combined with --from or --to");
    return range->from_ns < range->to_ns || fail(error, "--to (%s) must be later than --from (%s)",
                                                 DURATION(range->to_ns), DURATION(range->from_ns));
}

bool range_load(const char *path, struct range range, struct model *model, struct error *error)
{
    if (!trace_load(path, PERFETTO_EVERYTHING, model, error))
        return false;
    uint64_t length_ns = time_between(model->run.start_ns, model->run.end_ns);
    if (range.from_ns >= length_ns) {
        model_free(model);
        return fail(error, "--from (%s) is past the end of %s, which covers %s",
                    DURATION(range.from_ns), path, DURATION(length_ns));
    }
    model_narrow_to_range(model, range);
    return true;
}

void range_warn(const struct model *model)
{
    VEC_EACH (note, &model->notes)
        if (note->kind == NOTE_LIMIT && model_is_range(model))
            terminal_say("%s", model_string(model, note->message));
}
