#include "preload/io/descriptors.h"

#include <fcntl.h>
#include <string.h>

#include "preload/calls/calls.h"
#include "preload/calls/live_counts.h"
#include "preload/format/text.h"
#include "preload/io/descriptor_names.h"
#include "preload/io/file_kind.h"

enum { FOLDER_VALID_NS = 1000000 }; /* in case it changes behind our back */

static COLD struct descriptors *create_table(void)
{
    struct descriptors *table = private_allocate(sizeof *table);
    void *first = NULL;
    for (int fd = 0; table && fd < 64; fd++)
        if (tracer.inherited_descriptors >> fd & 1)
            table->first_page[fd].state = DESCRIPTOR_COUNTED;
    return !table || atomic_compare_exchange_strong(&tracer.descriptors, &first, table) ? table
                                                                                        : first;
}

static struct descriptors *get_table(void)
{
    struct descriptors *table = tracer.descriptors;
    return LIKELY(table) ? table : create_table();
}

static ALWAYS_INLINE struct descriptor *entry_in(struct descriptors *table, int fd)
{
    if (!table || fd < 0 || fd >= DESCRIPTOR_PAGES * DESCRIPTOR_PAGE_ENTRIES)
        return NULL;
    if (LIKELY(fd < DESCRIPTOR_PAGE_ENTRIES))
        return &table->first_page[fd];
    struct descriptor *page =
        private_get(&table->pages[fd / DESCRIPTOR_PAGE_ENTRIES], sizeof table->first_page);
    return page ? &page[fd % DESCRIPTOR_PAGE_ENTRIES] : NULL;
}

struct descriptor *descriptors_entry(int fd)
{
    return entry_in(descriptors_tracked() ? get_table() : NULL, fd);
}

struct known_file descriptors_look_up(struct thread *thread, int fd)
{
    struct descriptor *entry = descriptors_entry(fd);
    uint64_t state = entry ? LOAD(&entry->state) : 0;
    struct known_file file = {(ref)state, entry};
    if (LIKELY(file.path) || fd < 0)
        return file;
    file.path = descriptor_name_from_kernel(thread, fd, entry);
    if (entry)
        atomic_compare_exchange_strong(&entry->state, &state, state | file.path);
    return file;
}

ref descriptors_path(struct thread *thread, int fd)
{
    struct known_file file = descriptors_look_up(thread, fd);
    if (file.entry && LOAD(&file.entry->open_file))
        descriptors_note_use(file, clock_ticks());
    return file.path;
}

/* Unlike entry_of, this makes no room for a number that was never seen. */
static struct open_file_row *known_open_file(int fd)
{
    struct descriptors *table = descriptors_tracked() ? tracer.descriptors : NULL;
    if (!table || fd < 0 || fd >= DESCRIPTOR_PAGES * DESCRIPTOR_PAGE_ENTRIES)
        return NULL;
    struct descriptor *page = fd < DESCRIPTOR_PAGE_ENTRIES
                                  ? table->first_page
                                  : LOAD(&table->pages[fd / DESCRIPTOR_PAGE_ENTRIES]);
    ref where = page ? LOAD(&page[fd % DESCRIPTOR_PAGE_ENTRIES].open_file) : 0;
    return where ? recording_at(where) : NULL;
}

void descriptors_note_poll(int fd, uint64_t time)
{
    struct open_file_row *file = known_open_file(fd);
    if (!file)
        return;
    STORE(&file->last_used, time);
    STORE(&file->was_polled, true);
}

void descriptors_note_watch(int fd, bool is_watched)
{
    struct open_file_row *file = known_open_file(fd);
    if (file)
        STORE(&file->is_watched, is_watched);
}

enum file_kind descriptors_kind(int fd)
{
    struct descriptor *entry = descriptors_entry(fd);
    enum file_kind kind = entry ? LOAD(&entry->kind) : FILE_UNKNOWN;
    if (kind)
        return kind;
    kind = file_kind_from_kernel(fd);
    if (entry && LOAD(&entry->state))
        STORE(&entry->kind, kind);
    return kind;
}

/* `state` is the one that the entry has just lost. */
static void release(struct descriptor *entry, uint64_t state)
{
    STORE(&entry->kind, FILE_UNKNOWN);
    STORE(&entry->channel, 0);
    if (state & DESCRIPTOR_COUNTED)
        tracer.process->open_files--;
    live_counts_change(descriptor_row(state), -1);
    ref open_file = LOAD(&entry->open_file);
    if (open_file)
        STORE(&((struct open_file_row *)recording_at(open_file))->opened, 0);
}

static struct open_file_row *open_file_of(struct descriptor *entry, int fd)
{
    ref where = LOAD(&entry->open_file);
    if (where)
        return recording_at(where);
    struct open_file_row *file = recording_allocate(sizeof *file, &where);
    if (!file)
        return NULL;
    file->head =
        (struct row){.owner = tracer.process_ref, .kind = ROW_OPEN_FILE, .sharing = ROW_OF_PROCESS};
    file->fd = fd;
    recording_link(&tracer.process->rows, &file->head.next, where);
    PUBLISH(&entry->open_file, where);
    return file;
}

static void note_opening(struct descriptor *entry, int fd, ref row, int64_t open_files)
{
    const struct call_row *opener = recording_at(row);
    struct descriptors_row *of_stack = recording_find(LOAD(&opener->holding), sizeof *of_stack);
    struct open_file_row *file = of_stack ? open_file_of(entry, fd) : NULL;
    if (!file)
        return;
    file->head.stack = opener->head.stack;
    file->head.generation = opener->head.generation;
    file->head.tag = opener->head.tag;
    file->opener = row;
    file->earlier_openings = of_stack->openings++;
    file->open_files = open_files;
    STORE(&file->is_watched, false);
    STORE(&file->was_polled, false);
    STORE(&file->last_used, opener->last);
    PUBLISH(&file->opened, opener->last);
}

void descriptors_opened(int fd, ref path, ref row)
{
    struct descriptor *entry = descriptors_entry(fd);
    if (!entry)
        return;
    release(entry, atomic_exchange(&entry->state, DESCRIPTOR_COUNTED | (uint64_t)row << 32 | path));
    int64_t open_files = ++tracer.process->open_files;
    live_counts_change(row, 1);
    if (row)
        note_opening(entry, fd, row, open_files);
}

void descriptors_rename(int fd, ref path)
{
    struct descriptor *entry = descriptors_entry(fd);
    uint64_t state = entry ? LOAD(&entry->state) : 0;
    if (!state)
        return;
    atomic_compare_exchange_strong(&entry->state, &state, state >> 32 << 32 | path);
    STORE(&entry->channel, 0);
}

void descriptors_closing(int fd)
{
    struct descriptor *entry = descriptors_entry(fd);
    if (entry && LOAD(&entry->state))
        release(entry, atomic_exchange(&entry->state, 0));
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

COLD void descriptors_forget_all(void)
{
    struct descriptors *table = tracer.descriptors;
    for (int number = 0; table && number < DESCRIPTOR_PAGES; number++) {
        struct descriptor *page = number ? LOAD(&table->pages[number]) : table->first_page;
        for (int i = 0; page && i < DESCRIPTOR_PAGE_ENTRIES; i++)
            if (LOAD(&page[i].state) || LOAD(&page[i].open_file))
                memset(&page[i], 0, sizeof *page);
    }
}

COLD void descriptors_count_older(int fd)
{
    struct descriptor *entry = entry_in(get_table(), fd);
    if (entry) {
        entry->state = DESCRIPTOR_COUNTED;
        tracer.process->open_files++;
    }
}

uint64_t descriptors_mark(int fd)
{
    struct descriptor *entry = descriptors_entry(fd);
    return entry ? LOAD(&entry->state) : 0;
}

void descriptors_closed_since(int fd, uint64_t mark)
{
    struct descriptor *entry = mark ? descriptors_entry(fd) : NULL;
    if (entry && atomic_compare_exchange_strong(&entry->state, &mark, 0))
        release(entry, mark);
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
    if (folder && !folder_distrusted && ticks_to_ns(now - table->folder_time) < FOLDER_VALID_NS)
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
