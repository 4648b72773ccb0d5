#include "export/recording/mapped.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/format/layout.h"

pid_t mapped_other_thread(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    pid_t found = 0;
    for (const struct dirent *entry;
         threads && (!found || found == pid) && (entry = readdir(threads));)
        found = (pid_t)strtol(entry->d_name, NULL, 10);
    if (threads)
        closedir(threads);
    return found ? found : pid;
}

char *mapped_end_of_name(char *path)
{
    char *name = strrchr(path, '/'), *suffix = name ? strstr(name, RECORDING_SUFFIX) : NULL;
    return suffix && strncmp(name + 1, RECORDING_PREFIX, strlen(RECORDING_PREFIX)) == 0
               ? suffix + strlen(RECORDING_SUFFIX)
               : NULL;
}

static FILE *open_maps(pid_t thread)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", thread);
    return fopen(path, "re");
}

/* Returns how many mappings it looked at, or -1. */
static int search(pid_t thread, struct mapped *mapped)
{
    char *line = NULL, *end = NULL;
    *mapped = (struct mapped){.thread = thread};
    FILE *maps = open_maps(thread);
    if (!maps)
        return -1;
    int count = 0;
    for (size_t capacity = 0; !end && getline(&line, &capacity, maps) > 0; count++)
        end = mapped_end_of_name(line);
    fclose(maps);
    if (end) {
        *end = '\0';
        *mapped = (struct mapped){thread, line, strchr(line, '/')};
    } else {
        free(line);
    }
    return count;
}

bool mapped_find(pid_t pid, struct mapped *mapped)
{
    int count = search(pid, mapped);
    return (count ? count : search(mapped_other_thread(pid), mapped)) >= 0;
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
    struct mapped mapped;
    if (!mapped_find(pid, &mapped) || !mapped.line)
        return 0;
    free(mapped.line);
    FILE *maps = open_maps(mapped.thread);
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/pagemap", mapped.thread);
    int pagemap = maps ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    uint64_t page_bytes = getpagesize(), pages = 0;
    for (size_t capacity = 0; pagemap >= 0 && getline(&line, &capacity, maps) > 0;) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
        if (mapped_end_of_name(line))
            pages += count_present(pagemap, start / page_bytes, end / page_bytes);
    }
    free(line);
    if (pagemap >= 0)
        close(pagemap);
    if (maps)
        fclose(maps);
    return pages * page_bytes;
}
