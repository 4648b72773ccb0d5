#include "export/analysis/kind.h"

#include <string.h>
#include <strings.h>

#define DECLARE(id, name, rule_) extern const struct rule rule_;
FINDINGS(DECLARE)

#define SPEC(id, name, rule) {name, &rule},
const struct finding_spec finding_specs[FINDING_KINDS] = {FINDINGS(SPEC)};

_Static_assert(FINDING_KINDS <= 32, "a set of kinds is an unsigned");

enum finding_kind finding_kind_named(const char *name, size_t length)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KINDS && (strlen(finding_specs[kind].name) != length ||
                                    strncasecmp(finding_specs[kind].name, name, length) != 0))
        kind++;
    return kind;
}
