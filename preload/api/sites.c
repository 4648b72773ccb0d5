#include "preload/api/sites.h"

#include <string.h>

#include "preload/recording/names.h"

enum { LONGEST_NAME_BYTES = 1024 };

ref sites_intern_name(const char *name)
{
    name = name ? name : "(null)";
    return name_intern(name, strnlen(name, LONGEST_NAME_BYTES));
}

static ref intern_site(struct recorded_site site)
{
    return name_intern((const char *)&site, sizeof site);
}

ref sites_intern_event(const char *category, const char *name)
{
    return intern_site((struct recorded_site){
        .name = sites_intern_name(name), .category = category ? sites_intern_name(category) : 0});
}

NOINLINE ref sites_register(struct libtrace_site_ *site, const char *name, unsigned flags)
{
    ref id = intern_site((struct recorded_site){.name = sites_intern_name(name),
                                                .function = sites_intern_name(site->function),
                                                .file = sites_intern_name(site->file),
                                                .line = site->line});
    /* Only a literal's address stands for its text. After inlining, one site can see several. */
    const char *none = NULL;
    if ((flags & LIBTRACE_LITERAL_) && name &&
        __atomic_compare_exchange_n(&site->name, &none, name, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        __atomic_store_n(&site->id, id, __ATOMIC_RELEASE);
    return id;
}
