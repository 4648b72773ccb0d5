#include "export/modules/mounts.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbolize/base/memory.h"

/* Returns -1 if it is unknown. */
static long mount_of(int fd)
{
    static const char label[] = "mnt_id:";
    char text[256];
    snprintf(text, sizeof text, "/proc/self/fdinfo/%d", fd);
    int facts = open(text, O_RDONLY | O_CLOEXEC);
    if (facts < 0)
        return -1;
    ssize_t length = read(facts, text, sizeof text - 1);
    close(facts);
    text[length > 0 ? length : 0] = '\0';
    const char *line = strstr(text, label);
    return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

static long mount_of_folder(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    long id = mount_of(fd);
    if (fd >= 0)
        close(fd);
    return id;
}

bool mount_will_last(struct lasting_mounts *mounts, const struct recording_file *file, int fd)
{
    if (!mounts->is_known) {
        size_t length = 0;
        const char *name = recording_name(file, file->header->first_folder, &length);
        char *folder = name ? xstrndup(name, length) : xstrdup("/");
        *mounts = (struct lasting_mounts){true, {mount_of_folder("/"), mount_of_folder(folder)}};
        free(folder);
    }
    long id = mount_of(fd);
    return id == mounts->ids[0] || id == mounts->ids[1];
}
