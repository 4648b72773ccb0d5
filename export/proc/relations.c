#include "export/proc/relations.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static pid_t parent_of(pid_t pid)
{
    char text[256];
    /* "PID (NAME) STATE PARENT", where the name can hold anything. */
    const char *end = proc_read(pid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    return end && strlen(end) > strlen(") S ") ? (pid_t)strtol(end + strlen(") S "), NULL, 10) : 0;
}

struct relations relations_of(pid_t pid)
{
    struct relations relations = {pid, parent_of(pid), .is_readable = true};
    int folder = proc_open(pid, "fd");
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing) {
        relations.is_readable = errno == ENOENT;
        if (folder >= 0)
            close(folder);
        return relations;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char target[32] = "";
        struct stat link; /* its mode is that of the descriptor */
        if (readlinkat(folder, entry->d_name, target, sizeof target - 1) < 0)
            relations.is_readable &= errno != EACCES;
        else if (strncmp(target, "pipe:[", strlen("pipe:[")) == 0 &&
                 fstatat(folder, entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0)
            VEC_PUSH(&relations.pipes,
                     (struct pipe_end){(int)strtol(entry->d_name, NULL, 10),
                                       (uint32_t)strtoul(target + strlen("pipe:["), NULL, 10),
                                       link.st_mode & S_IRUSR, link.st_mode & S_IWUSR});
    }
    closedir(listing);
    return relations;
}
