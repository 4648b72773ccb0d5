#include "export/recording/mapped.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* Returns how many mappings it looked at, or -1. */
static int search(pid_t thread, struct mapped *mapped)
{
    char path[32], *line = NULL, *end = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", thread);
    *mapped = (struct mapped){.thread = thread};
    FILE *maps = fopen(path, "re");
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
