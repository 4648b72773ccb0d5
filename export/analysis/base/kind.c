#include "export/analysis/base/kind.h"

#include <string.h>
#include <strings.h>

#define NAME(id, name, rule) name,
const char *const finding_kind_names[FINDING_KINDS] = {FINDINGS(NAME)};

_Static_assert(FINDING_KINDS <= 32, "a set of kinds is an unsigned");

enum finding_kind finding_kind_named(const char *name, size_t length)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KINDS && (strlen(finding_kind_names[kind]) != length ||
                                    strncasecmp(finding_kind_names[kind], name, length) != 0))
        kind++;
    return kind;
}
