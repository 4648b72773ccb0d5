/* Names and source locations of the program's own events. Each is stored once. */
#pragma once

#include "preload/base/sys.h"
#include "preload/format/layout.h"
#include "preload/libtrace.h"

/* NULL gives "(null)". */
ref sites_intern_name(const char *name);

/* For an event that has no source location. `category` may be NULL. */
ref sites_intern_event(const char *category, const char *name);

ref sites_register(struct libtrace_site_ *site, const char *name, unsigned flags);

static ALWAYS_INLINE ref sites_find(struct libtrace_site_ *site, const char *name, unsigned flags)
{
    ref id = __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);
    return LIKELY(id && site->name == name) ? id : sites_register(site, name, flags);
}
