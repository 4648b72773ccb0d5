#include "unwind/eh_frame_lookup.h"

#include "unwind/eh_frame_scan.h"

bool eh_frame_find_loaded(uintptr_t address, struct eh_frame_entry *entry)
{
    struct unwind_object object;
    if (!unwind_find_object(address, &object))
        return false;
    uintptr_t at = (uintptr_t)object.eh_frame_hdr;
    if (!at) /* Go's own linker writes no .eh_frame either. */
        return !unwind_object_is_go(&object) && eh_frame_scan(&object, 0, address, entry);
    if ((at < object.start || at >= object.end) && !unwind_find_object(at, &object))
        return false;
    const struct eh_frame_tables tables = {object.start, object.end, at};
    if (eh_frame_find(&tables, address, entry))
        return true;
    uintptr_t section;
    return !eh_frame_has_table(&tables, &section) &&
           eh_frame_scan(&object, section, address, entry);
}
