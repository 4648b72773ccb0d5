#include "export/recording/mapped.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "export/proc/maps.h"
#include "preload/format/layout.h"
#include "symbolize/base/memory.h"

char *mapped_end_of_name(char *path)
{
    char *name = strrchr(path, '/'), *suffix = name ? strstr(name, RECORDING_SUFFIX) : NULL;
    return suffix && strncmp(name + 1, RECORDING_PREFIX, strlen(RECORDING_PREFIX)) == 0
               ? suffix + strlen(RECORDING_SUFFIX)
               : NULL;
}

bool mapped_find(pid_t pid, struct mapped *mapped)
{
    struct proc_maps maps;
    if (!proc_maps_open(&maps, pid, MAPS_PLAIN))
        return false;
    *mapped = (struct mapped){.thread = maps.thread};
    for (struct proc_mapping mapping; !mapped->path && proc_maps_next(&maps, &mapping);) {
        const char *end = mapped_end_of_name(mapping.name);
        if (end)
            *mapped = (struct mapped){maps.thread, xstrndup(mapping.name, end - mapping.name),
                                      mapping.start, mapping.end};
    }
    proc_maps_close(&maps);
    return true;
}

/* pagemap has a word for each page, whose top bit says that it is present. */
static uint64_t count_present(int pagemap, uint64_t first_page, uint64_t end_page)
{
    uint64_t words[1024], present = 0;
    for (ssize_t length; first_page < end_page; first_page += length / sizeof *words) {
        uint64_t bytes = (end_page - first_page) * sizeof *words;
        length = pread(pagemap, words, bytes < sizeof words ? bytes : sizeof words,
                       (off_t)(first_page * sizeof *words));
        if (length < (ssize_t)sizeof *words)
            break;
        for (size_t i = 0; i < length / sizeof *words; i++)
            present += words[i] >> 63;
    }
    return present;
}

/* smaps would tell too, but it walks all of the program's memory. */
uint64_t mapped_resident_bytes(pid_t pid)
{
    struct proc_maps maps;
    int pagemap = proc_maps_open(&maps, pid, MAPS_PLAIN) ? proc_open(maps.thread, "pagemap") : -1;
    uint64_t page_bytes = getpagesize(), pages = 0;
    for (struct proc_mapping mapping; pagemap >= 0 && proc_maps_next(&maps, &mapping);)
        if (mapped_end_of_name(mapping.name))
            pages += count_present(pagemap, mapping.start / page_bytes, mapping.end / page_bytes);
    if (pagemap >= 0)
        close(pagemap);
    proc_maps_close(&maps);
    return pages * page_bytes;
}
