#include "preload/stacks/shared_rules.h"

#include "preload/base/cache.h"
#include "preload/recording/shortcuts.h"
#include "preload/stacks/modules.h"
#include "unwind/unwind.h"

_Static_assert((int)UNWIND_PACKED_RULE_BITS <= SHORTCUT_BITS, "a rule is one shortcut");

static uint64_t key_of(uintptr_t frame)
{
    uint64_t place = shortcuts_are_wanted() ? modules_known_place(frame - 1) : 0;
    return place ? key_mix(key_mix(0, place), 0) : 0;
}

void shared_rules_start(void)
{
    static const struct unwind_rule_store store = {key_of, shortcuts_find, shortcuts_add};
    unwind_share_rules(&store);
}
