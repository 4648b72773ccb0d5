/* Gives the input to every setting as its value, and to the loader as a whole entry. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/format/output_name.h"
#include "preload/format/settings.h"

static void check_complaint(const char *message)
{
    assert(strncmp(message, "LIBTRACE_", strlen("LIBTRACE_")) == 0);
    for (; *message; message++)
        assert((unsigned char)*message >= ' ');
}

static void check_setting(const struct setting_spec *spec, const char *value)
{
    struct settings before, after;
    settings_init(&before);
    after = before;
    bool accepted = settings_set(&after, spec, value);
    if (memcmp(&before, &after, sizeof after) == 0)
        return;
    assert(accepted);
    const char *field = (const char *)&after + spec->offset;
    if (spec->type == SETTING_TEXT || spec->type == SETTING_OUTPUT) {
        assert(memchr(field, '\0', SETTING_TEXT_BYTES));
        assert(output_pattern_valid(after.output));
        return;
    }
    int64_t number;
    memcpy(&number, field, sizeof number);
    assert(number >= spec->min && number <= spec->max);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *entry;
    if (asprintf(&entry, "LIBTRACE_%.*s", (int)size, size ? (const char *)data : "") < 0)
        abort();
    const char *value = entry + strlen("LIBTRACE_");
    for (size_t i = 0; i < setting_count; i++)
        check_setting(&setting_specs[i], value);

    char *environment[] = {entry, NULL}, buffer[64];
    struct settings settings;
    settings_load(&settings, environment, check_complaint);

    struct text name = text_in(buffer, sizeof buffer);
    struct output_facts facts = {.program = "app", .host = "node", .environment = environment};
    output_pattern_expand(value, &facts, &name);
    assert(strlen(buffer) == name.length);
    free(entry);
    return 0;
}
