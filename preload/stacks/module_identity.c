#include "preload/stacks/module_identity.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#include "preload/base/cache.h"
#include "preload/base/real.h"
#include "preload/format/module_stamp.h"
#include "preload/format/shared.h"
#include "preload/format/text.h"
#include "preload/process/tracer.h"
#include "preload/process/view.h"
#include "preload/recording/names.h"
#include "preload/recording/shortcuts.h"

enum {
    MAX_BUILD_ID_BYTES = 64,
    MODULE_PATH_BYTES = 512,
    REMEMBERED_STAMPS = 64,
    FILE_CLOCK_STEP_NS = 10000000, /* a file's times may be behind by this much */
};

#define PROGRAM_LINK "/proc/thread-self/exe"

static ref intern_build_id_in(const ElfW(Phdr) * segment, uintptr_t bias)
{
    size_t padding = segment->p_align == 8 ? 7 : 3;
    const char *note = (const char *)(bias + segment->p_vaddr), *end = note + segment->p_memsz;
    while (note + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *header = (const void *)note;
        const char *id = note + ((sizeof *header + header->n_namesz + padding) & ~padding);
        note = id + ((header->n_descsz + padding) & ~padding);
        if (note > end || header->n_type != NT_GNU_BUILD_ID || header->n_namesz != sizeof "GNU" ||
            strcmp((const char *)(header + 1), "GNU") != 0 || header->n_descsz > MAX_BUILD_ID_BYTES)
            continue;
        char hex[2 * MAX_BUILD_ID_BYTES + 1];
        struct text text = text_in(hex, sizeof hex);
        for (size_t i = 0; i < header->n_descsz; i++)
            text_add_number(&text, (unsigned char)id[i], 16, 2);
        return name_intern_essential(hex, text.length);
    }
    return 0;
}

/* Without AT_BASE the loader was run as a command, and it is what /proc calls the program. */
static bool is_executed(const struct module_identity *identity)
{
    return !*identity->object->l_name && getauxval(AT_BASE);
}

static bool ask_kernel_for_path(const struct module_identity *identity, char *path)
{
    /* Under qemu-user only the process's link names the program, and the thread's names qemu. But
     * the process's link is gone once the main thread has left. */
    if (is_executed(identity) && (sys_read_link("/proc/self/exe", path, MODULE_PATH_BYTES) ||
                                  sys_read_link(PROGRAM_LINK, path, MODULE_PATH_BYTES)))
        return true;
    uintptr_t page = sys_page_bytes();
    char link[64];
    struct text text = text_in(link, sizeof link);
    text_add(&text, "/proc/self/map_files/");
    text_add_number(&text, identity->start & -page, 16, 1);
    text_add(&text, "-");
    text_add_number(&text, (identity->start + identity->first_bytes + page - 1) & -page, 16, 1);
    return identity->start && sys_read_link(link, path, MODULE_PATH_BYTES);
}

/* The loader keeps a name as it was given: relative to a folder that may since have changed, or
 * through a descriptor that only this process has. */
static bool means_the_same_to_others(const char *name)
{
    return *name == '/' && strncmp(name, "/proc/", strlen("/proc/")) != 0 &&
           strncmp(name, "/dev/fd/", strlen("/dev/fd/")) != 0;
}

static NOINLINE ref intern_path(const struct module_identity *identity)
{
    const char *name = identity->object->l_name;
    char path[MODULE_PATH_BYTES];
    if (!means_the_same_to_others(name) && ask_kernel_for_path(identity, path))
        return name_intern_essential(path, length_without_deleted(path));
    name = *name ? name : (const char *)getauxval(AT_EXECFN);
    if (*name == '/' || !strchr(name, '/'))
        return name_intern_essential(name, strlen(name));
    struct text text = text_in(path, sizeof path);
    size_t length;
    const char *first_folder = name_text(recording.header->first_folder, &length);
    if (SYS(getcwd, path, sizeof path) > 0)
        text.length = strlen(path);
    else if (first_folder) /* a guess, which the command checks */
        text_add_bytes(&text, first_folder, length);
    TEXT_ADD(&text, "/", name);
    return name_intern_essential(path, text.length);
}

/* The same program under the same name has the same path, which spares it a look into /proc. */
static ref intern_program_path(const struct module_identity *identity)
{
    const char *name = (const char *)getauxval(AT_EXECFN);
    if (identity->module.build_id <= REF_OTHER || !is_executed(identity) || !name ||
        !means_the_same_to_others(name) || !shortcuts_are_wanted())
        return intern_path(identity);
    uint64_t key = key_mix(name_hash(name, strlen(name)), identity->module.build_id);
    ref path = shortcuts_find(key);
    if (!path)
        shortcuts_add(key, path = intern_path(identity));
    return path;
}

static bool look_at(const char *path, struct stat *status)
{
    return path && SYS(newfstatat, AT_FDCWD, path, status, 0) == 0;
}

static bool look_by_name(const struct module_identity *identity, struct stat *status)
{
    size_t length;
    return (is_executed(identity) && look_at(PROGRAM_LINK, status)) ||
           look_at(identity->just_loaded ? identity->object->l_name
                                         : name_text(identity->module.path, &length),
                   status);
}

/* By how much the file's latest change came after the start of the run. */
static int64_t changed_after_ns(const struct stat *status)
{
    const struct recording_header *header = recording.header;
    return (int64_t)((uint64_t)status->st_ctim.tv_sec * 1000000000 + status->st_ctim.tv_nsec -
                     header->realtime_offset_ns - header->first_clock.boottime_ns);
}

static bool is_older_than_process(const struct stat *status)
{
    double ticks = (double)(tracer.process->start - recording.header->first_clock.ticks);
    return (double)changed_after_ns(status) <= ticks * recording_ns_per_tick(recording.header);
}

/* Returns false unless the file that it finds is the mapped one. */
static NOINLINE bool look_at_mapped_file(const struct module_identity *identity,
                                         struct stat *status)
{
    if (is_executed(identity) && look_at(PROGRAM_LINK, status))
        return true;
    if (!look_by_name(identity, status))
        return false;
    if (identity->just_loaded || is_older_than_process(status))
        return true;
    char path[MODULE_PATH_BYTES];
    return ask_kernel_for_path(identity, path) && !path[length_without_deleted(path)] &&
           look_at(path, status);
}

/* A module is described again after a fork or an unload, when its file may be gone. */
static struct remembered_stamp {
    const struct link_map *object;
    struct recorded_module module;
} * remembered_for(const struct link_map *object)
{
    static BULKY struct remembered_stamp stamps[REMEMBERED_STAMPS];
    struct remembered_stamp *entry = stamps;
    while (entry < stamps + REMEMBERED_STAMPS - 1 && entry->object && entry->object != object)
        entry++;
    return entry;
}

static NOINLINE ref intern_stamp(const struct module_identity *identity)
{
    struct remembered_stamp *remembered = remembered_for(identity->object);
    struct stat status;
    bool is_known =
        remembered->object == identity->object && remembered->module.path == identity->module.path;
    bool found = look_at_mapped_file(identity, &status);
    if (!found && is_known && !identity->just_loaded)
        return remembered->module.build_id;
    char stamp[24] = {found ? MODULE_STAMPED : MODULE_UNSTAMPED};
    struct text text = text_in(stamp + 1, sizeof stamp - 1);
    text_add_number(&text, found ? file_stamp(&status) : identity->start, 16, 1);
    ref name = name_intern_essential(stamp, text.length + 1);
    *remembered = (struct remembered_stamp){identity->object, {identity->module.path, name}};
    return name;
}

struct module_identity module_identify(const struct unwind_object *object, bool just_loaded)
{
    struct module_identity identity = {.object = object->link_map, .just_loaded = just_loaded};
    size_t count;
    const ElfW(Phdr) *segments = unwind_object_segments(object, &count);
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_LOAD && !identity.start) {
            identity.start = object->link_map->l_addr + segments[i].p_vaddr;
            identity.first_bytes = segments[i].p_filesz;
        }
        if (segments[i].p_type == PT_NOTE && !identity.module.build_id)
            identity.module.build_id = intern_build_id_in(&segments[i], object->link_map->l_addr);
    }
    /* A child that is forked in a chroot or a sandbox could not find the program again. */
    static ref program_path;
    bool is_program = object->link_map == real_first_object();
    if (is_program && !program_path)
        program_path = intern_program_path(&identity);
    identity.module.path = is_program ? program_path : intern_path(&identity);
    if (!identity.module.build_id)
        identity.module.build_id = intern_stamp(&identity);
    return identity;
}

bool module_may_vanish(const struct module_identity *identity)
{
    size_t length = 0;
    const char *path = name_text(identity->module.path, &length);
    if (!path || !memchr(path, '/', length)) /* the vDSO has no file */
        return false;
    struct stat status;
    return !look_by_name(identity, &status) || !status.st_nlink ||
           changed_after_ns(&status) > -FILE_CLOCK_STEP_NS ||
           view_of_files() != recording.header->root_view;
}
