#include "preload/format/recording_folders.h"

#include <errno.h>
#include <string.h>

#include "preload/format/layout.h"
#include "preload/format/ring_in_memory.h"
#include "preload/format/text.h"

/* What speaks against a folder. The lower their sum, the better it is. */
enum {
    IS_WORKING_FOLDER = 1, /* the program may come across the file */
    IS_IN_MEMORY = 2,      /* its pages count against a memory limit, and cannot be reclaimed */
    ALL_DRAWBACKS = IS_WORKING_FOLDER + IS_IN_MEMORY,
};

size_t recording_folders_list(const struct settings *settings, char *const *environment,
                              const char **folders)
{
    static const char *const usual[MAX_RECORDING_FOLDERS - 1] = {"/tmp", "/var/tmp", "/dev/shm"};
    const char *chosen = environment_get(environment, "LIBTRACE_RECORDING_DIR");
    size_t count = 0;
    folders[count++] = settings->recording_dir;
    for (size_t i = 0; !(chosen && *chosen) && i < sizeof usual / sizeof *usual; i++)
        if (strcmp(usual[i], folders[0]) != 0)
            folders[count++] = usual[i];
    return count;
}

static int drawbacks_of(const struct recording_maker *maker, const char *folder)
{
    long type = maker->file_system_of(folder);
    size_t length = strlen(maker->working_folder);
    bool is_working = length && strncmp(folder, maker->working_folder, length) == 0 &&
                      folder[length + strspn(folder + length, "/")] == '\0';
    return (is_working || strcmp(folder, ".") == 0 ? IS_WORKING_FOLDER : 0) +
           (file_system_is_in_memory(type) ? IS_IN_MEMORY : 0);
}

static long create_in(const struct recording_maker *maker, const char *folder, char *buffer)
{
    const char *working = maker->working_folder;
    struct text path = text_in(buffer, RECORDING_PATH_BYTES);
    if (*folder != '/' && *working == '/')
        TEXT_ADD(&path, working, working[1] ? "/" : "");
    TEXT_ADD(&path, folder, "/" RECORDING_PREFIX);
    text_add_number(&path, maker->random, 16, 16);
    text_add(&path, RECORDING_SUFFIX);
    return path.cut ? -ENAMETOOLONG : maker->create(buffer, maker->settings);
}

long recording_folders_try(const struct recording_maker *maker, char *path)
{
    const char *folders[MAX_RECORDING_FOLDERS];
    size_t count = recording_folders_list(maker->settings, maker->environment, folders);
    long errors[MAX_RECORDING_FOLDERS] = {0};
    /* A folder is looked at only when those before it will not do, which is rare. */
    for (int accepted = 0; accepted <= ALL_DRAWBACKS; accepted++)
        for (size_t i = 0; i < count; i++)
            if (!errors[i] && (count == 1 || drawbacks_of(maker, folders[i]) <= accepted) &&
                (errors[i] = create_in(maker, folders[i], path)) == 0)
                return 0;
    return errors[0];
}
