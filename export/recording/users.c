#include "export/recording/users.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "export/proc/optional_call.h"
#include "export/recording/mapped.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

static bool is_locked(int fd)
{
    if (OPTIONAL_CALL(flock, fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    OPTIONAL_CALL(flock, fd, LOCK_UN);
    return false;
}

/* A traced process locks the file, maps it and closes it. On overlayfs, and under gVisor, the lock
 * then goes with the descriptor. */
static bool mappings_keep_locks(int fd, const char *fd_link)
{
    int other = open(fd_link, O_RDONLY | O_CLOEXEC);
    if (other < 0)
        return true; /* we could not look at any process either */
    OPTIONAL_CALL(flock, other, LOCK_SH | LOCK_NB);
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, other, 0);
    close(other);
    bool kept = is_locked(fd);
    if (page != MAP_FAILED)
        munmap(page, 1);
    return kept;
}

static bool is_our_command(pid_t pid)
{
    char *link = xasprintf("/proc/%d/exe", pid), *theirs = realpath(link, NULL);
    char *ours = realpath("/proc/self/exe", NULL);
    bool same = theirs && ours && strcmp(lbasename(theirs), lbasename(ours)) == 0;
    free(link);
    free(theirs);
    free(ours);
    return same;
}

/* By its random base name, since a process may see other folders than we do. */
static bool any_process_maps(const char *fd_link)
{
    char path[RECORDING_PATH_BYTES] = "";
    char *end = readlink(fd_link, path, sizeof path - 1) > 0 ? mapped_end_of_name(path) : NULL;
    if (!end)
        return false;
    *end = '\0';
    bool found = false;
    proc_list processes = proc_processes();
    VEC_EACH (pid, &processes) {
        struct mapped mapped;
        if (!found && mapped_find(*pid, &mapped) && mapped.path) {
            found = strcmp(lbasename(mapped.path), lbasename(path)) == 0 && !is_our_command(*pid);
            free(mapped.path);
        }
    }
    VEC_FREE(&processes);
    return found;
}

bool recording_in_use(const struct recording_file *file)
{
    char fd_link[32];
    snprintf(fd_link, sizeof fd_link, "/proc/self/fd/%d", file->fd);
    return is_locked(file->fd) ||
           (!mappings_keep_locks(file->fd, fd_link) && any_process_maps(fd_link));
}

void recording_mark_watched(const struct recording_file *file)
{
    pthread_mutex_t *lock = (void *)file->header->mailbox.watcher_lock;
    _Static_assert(sizeof(pthread_mutex_t) <= WATCHER_LOCK_BYTES, "layout");
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(lock, &robust) == 0)
        (void)pthread_mutex_trylock(lock);
}

/* Nobody has released the lock in a copy of a recording, or after a power cut. */
bool recording_is_watched(const struct recording_file *file)
{
    const struct mailbox *mailbox = &file->header->mailbox;
    return recording_has_watcher(mailbox) && (kill(mailbox->watcher_pid, 0) == 0 || errno == EPERM);
}
