#include "preload/io/descriptors.h"

#include <fcntl.h>
#include <string.h>

#include "preload/calls/calls.h"
#include "preload/calls/holdings.h"
#include "preload/format/text.h"
#include "preload/io/socket_names.h"

enum { FOLDER_VALID_TICKS = 1 << 21 }; /* in case it changes behind our back */

/* A descriptor beyond the table's pages is looked up on each use. */
typedef _Atomic uint64_t entry;

static COLD struct descriptors *create_table(void)
{
    struct descriptors *table = private_allocate(sizeof *table);
    void *first = NULL;
    for (int fd = 0; table && fd < 64; fd++)
        if (tracer.inherited_descriptors >> fd & 1)
            table->first_page[fd] = DESCRIPTOR_COUNTED;
    return !table || atomic_compare_exchange_strong(&tracer.descriptors, &first, table) ? table
                                                                                        : first;
}

static struct descriptors *get_table(void)
{
    struct descriptors *table = tracer.descriptors;
    return LIKELY(table) ? table : create_table();
}

static entry *entry_of(int fd)
{
    struct descriptors *table = get_table();
    if (!table || fd < 0 || fd >= DESCRIPTOR_PAGES * DESCRIPTOR_PAGE_ENTRIES)
        return NULL;
    if (LIKELY(fd < DESCRIPTOR_PAGE_ENTRIES))
        return &table->first_page[fd];
    entry *page =
        private_get(&table->pages[fd / DESCRIPTOR_PAGE_ENTRIES], sizeof table->first_page);
    return page ? &page[fd % DESCRIPTOR_PAGE_ENTRIES] : NULL;
}

/* Inode numbers are left out of "pipe:[123]", or each pipe would get totals of its own. */
static COLD ref ask_kernel(struct thread *thread, int fd)
{
    char link[48], *target = thread->scratch.path;
    struct text text = text_in(link, sizeof link);
    text_add(&text, "/proc/thread-self/fd/");
    text_add_number(&text, fd, 10, 1);
    size_t length = sys_read_link(link, target, sizeof thread->scratch.path);
    if (strncmp(target, "socket:", strlen("socket:")) == 0)
        return socket_name_from_kernel(thread, fd);
    if (strncmp(target, "pipe:", strlen("pipe:")) == 0)
        length = strcspn(target, ":");
    return length ? name_intern(target, length) : 0;
}

ref descriptors_path(struct thread *thread, int fd)
{
    entry *place = descriptors_tracked() ? entry_of(fd) : NULL;
    uint64_t value = place ? LOAD(place) : 0;
    if (LIKELY((ref)value) || fd < 0)
        return (ref)value;
    ref path = ask_kernel(thread, fd);
    if (place)
        atomic_compare_exchange_strong(place, &value, value | path);
    return path;
}

static void release(uint64_t value)
{
    if (value & DESCRIPTOR_COUNTED)
        tracer.process->open_files--;
    holdings_change(descriptor_row(value), -1);
}

void descriptors_opened(int fd, ref path, ref row)
{
    entry *place = descriptors_tracked() ? entry_of(fd) : NULL;
    if (!place)
        return;
    release(atomic_exchange(place, DESCRIPTOR_COUNTED | (uint64_t)row << 32 | path));
    tracer.process->open_files++;
    holdings_change(row, 1);
}

void descriptors_rename(int fd, ref path)
{
    entry *place = descriptors_tracked() ? entry_of(fd) : NULL;
    uint64_t value = place ? LOAD(place) : 0;
    if (value)
        atomic_compare_exchange_strong(place, &value, value >> 32 << 32 | path);
}

void descriptors_closing(int fd)
{
    entry *place = descriptors_tracked() ? entry_of(fd) : NULL;
    if (place && LOAD(place))
        release(atomic_exchange(place, 0));
}

void descriptors_closing_range(unsigned first, unsigned last)
{
    struct descriptors *table = descriptors_tracked() ? get_table() : NULL;
    for (unsigned fd = first;
         table && fd <= last && fd < DESCRIPTOR_PAGES * DESCRIPTOR_PAGE_ENTRIES; fd++) {
        if (fd < DESCRIPTOR_PAGE_ENTRIES || LOAD(&table->pages[fd / DESCRIPTOR_PAGE_ENTRIES]))
            descriptors_closing((int)fd);
        else
            fd |= DESCRIPTOR_PAGE_ENTRIES - 1;
    }
}

uint64_t descriptors_mark(int fd)
{
    entry *place = descriptors_tracked() ? entry_of(fd) : NULL;
    return place ? LOAD(place) : 0;
}

void descriptors_closed_since(int fd, uint64_t mark)
{
    entry *place = mark && descriptors_tracked() ? entry_of(fd) : NULL;
    if (place && atomic_compare_exchange_strong(place, &mark, 0))
        release(mark);
}

static bool folder_distrusted;

void descriptors_distrust_folder(void)
{
    folder_distrusted = true;
}

static ref working_folder(struct thread *thread)
{
    struct descriptors *table = get_table();
    if (!table)
        return 0;
    uint64_t now = clock_ticks();
    ref folder = table->folder;
    if (folder && !folder_distrusted && now - table->folder_time < FOLDER_VALID_TICKS)
        return folder;
    if (SYS(getcwd, thread->scratch.path, sizeof thread->scratch.path) < 0)
        return folder;
    table->folder = folder = name_intern_string(thread->scratch.path);
    table->folder_time = now;
    return folder;
}

void descriptors_folder_changed(void)
{
    struct descriptors *table = tracer.descriptors;
    if (table)
        table->folder = 0;
}

/* Drops "." and doubled slashes. ".." is applied only to the base, since a step of the path itself
 * may be a symbolic link. */
static void add_steps(struct text *text, const char *path)
{
    size_t base_length = text->length;
    while (*path && !text->cut) {
        size_t length = strchrnul(path, '/') - path;
        if (length == 2 && path[0] == '.' && path[1] == '.' && text->length == base_length) {
            const char *slash = memrchr(text->data, '/', text->length);
            text->length = base_length = slash ? (size_t)(slash - text->data) : 0;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            text_add_bytes(text, "/", 1);
            text_add_bytes(text, path, length);
        }
        path += length + (path[length] != '\0');
    }
}

ref descriptors_resolve(struct thread *thread, int folder_fd, const char *path)
{
    ref base = 0;
    if (*path != '/')
        base = folder_fd == AT_FDCWD ? working_folder(thread) : descriptors_path(thread, folder_fd);
    size_t base_length = 0;
    const char *base_text = name_text(base, &base_length);
    if (!*path)
        return folder_fd == AT_FDCWD ? 0 : base;
    if (*path != '/' && !base_text)
        return name_intern(path, strnlen(path, RECORDING_PATH_BYTES));
    struct text text = text_in(thread->scratch.path, sizeof thread->scratch.path);
    if (base_length > 1)
        text_add_bytes(&text, base_text, base_length);
    add_steps(&text, path);
    return text.length ? name_intern(text.data, text.length) : name_intern_string("/");
}
