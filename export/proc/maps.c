#include "export/proc/maps.h"

#include "export/proc/files.h"
#include "symbolize/base/text.h"

/* Returns the next line's first character without taking it, or EOF. */
static int peek(FILE *file)
{
    return ungetc(getc(file), file);
}

bool proc_maps_open(struct proc_maps *maps, pid_t pid, enum maps_detail detail)
{
    const char *name = detail == MAPS_PLAIN ? "maps" : "smaps";
    *maps = (struct proc_maps){.thread = pid, .detail = detail};
    maps->file = proc_open_stream(pid, name);
    if (maps->file && peek(maps->file) == EOF) {
        fclose(maps->file);
        maps->thread = proc_other_thread(pid);
        maps->file = proc_open_stream(maps->thread, name);
    }
    return maps->file;
}

/* The line has a range, rights, an offset, a device, an inode and a name. */
static bool parse_head(char *line, struct proc_mapping *mapping)
{
    char *rest;
    *mapping = (struct proc_mapping){.start = strtoull(line, &rest, 16)};
    if (*rest != '-')
        return false;
    mapping->end = strtoull(rest + 1, &rest, 16);
    if (strnlen(rest, sizeof " rwxp") < sizeof " rwxp")
        return false;
    mapping->is_writable = rest[2] == 'w';
    mapping->is_executable = rest[3] == 'x';
    mapping->is_shared = rest[4] == 's';
    mapping->offset = strtoull(rest + strlen(" rwxp"), &rest, 16);
    rest += strspn(rest, " ");
    mapping->inode = strtoull(rest + strcspn(rest, " "), &rest, 10);
    mapping->name = rest + strspn(rest, " ");
    mapping->name[strcspn(mapping->name, "\n")] = '\0';
    return true;
}

static void parse_figure(const char *line, struct proc_mapping *mapping)
{
    const char *value = line + strcspn(line, " ");
    uint64_t bytes = strtoull(value, NULL, 10) << 10;
    if (starts_with(line, "Rss:")) {
        mapping->rss_bytes = bytes;
    } else if (starts_with(line, "Anonymous:")) {
        mapping->anonymous_bytes = bytes;
    } else if (starts_with(line, "Swap:")) {
        mapping->swapped_bytes = bytes;
    } else if (starts_with(line, "Shared_Hugetlb:") || starts_with(line, "Private_Hugetlb:")) {
        mapping->hugetlb_bytes += bytes;
    } else if (starts_with(line, "VmFlags:")) {
        mapping->is_wiped_on_fork = strstr(value, " wf");
        mapping->is_device = strstr(value, " io") || strstr(value, " pf");
    }
}

static bool read_line(FILE *file, struct maps_line *line)
{
    return getline(&line->text, &line->capacity, file) > 0;
}

bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping)
{
    do
        if (!maps->file || !read_line(maps->file, &maps->head))
            return false;
    while (!parse_head(maps->head.text, mapping));
    /* A figure's label starts with a capital, and an address never does. */
    for (int first; maps->detail == MAPS_WITH_USAGE && (first = peek(maps->file)) >= 'A' &&
                    first <= 'Z' && read_line(maps->file, &maps->figure);)
        parse_figure(maps->figure.text, mapping);
    return true;
}

void proc_maps_close(struct proc_maps *maps)
{
    if (maps->file)
        fclose(maps->file);
    free(maps->head.text);
    free(maps->figure.text);
}

bool proc_maps_inode(pid_t pid, uint64_t inode)
{
    struct proc_maps maps;
    bool found = false;
    proc_maps_open(&maps, pid, MAPS_PLAIN);
    for (struct proc_mapping mapping; !found && proc_maps_next(&maps, &mapping);)
        found = mapping.inode && proc_same_inode(mapping.inode, inode);
    proc_maps_close(&maps);
    return found;
}
