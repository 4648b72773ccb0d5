#include "export/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolize/base/memory.h"

enum { PRIVATE_MODE = 0600, SHAREABLE_MODE = 0666 };

/* A link is followed unless another user made it: then it is replaced. */
static bool is_own_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode) &&
           (status.st_uid == geteuid() || status.st_uid == 0);
}

static bool is_device_or_pipe(const char *path)
{
    struct stat status;
    return (is_own_link(path) ? stat : lstat)(path, &status) == 0 && !S_ISREG(status.st_mode) &&
           !S_ISLNK(status.st_mode);
}

/* Whatever the umask. A file system without modes may refuse. */
static void make_private(int fd)
{
    fchmod(fd, PRIVATE_MODE);
}

/* A file that some could not read gives way to a private one: the new file's group may be another,
 * so the same mode could still let more people in. */
static mode_t mode_to_replace(const char *path)
{
    struct stat old;
    if (stat(path, &old) != 0)
        return SHAREABLE_MODE;
    return old.st_mode & S_IROTH ? (old.st_mode & SHAREABLE_MODE) | PRIVATE_MODE : PRIVATE_MODE;
}

static int open_temporary(struct output *output, mode_t mode)
{
    if (is_own_link(output->path)) {
        char *target = realpath(output->path, NULL);
        if (!target) /* it leads nowhere yet, or it is /dev/stdout and we have none */
            return open(output->path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
        free(output->path);
        output->path = target;
    }
    uint64_t random = (uint64_t)getpid();
    (void)!getrandom(&random, sizeof random, GRND_NONBLOCK);
    int folder_length = (int)(lbasename(output->path) - output->path);
    output->temporary_path = xasprintf("%.*s.libtrace-%016llx.tmp", folder_length, output->path,
                                       (unsigned long long)random);
    int fd = open(output->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 && mode == PRIVATE_MODE)
        make_private(fd);
    return fd;
}

static bool give_up(struct output *output, int cause, struct error *error)
{
    fail(error, "cannot write %s: %s", output->path, strerror(cause));
    if (output->temporary_path)
        unlink(output->temporary_path);
    free(output->temporary_path);
    free(output->path);
    errno = cause;
    return false;
}

static bool open_with_mode(struct output *output, const char *path, mode_t mode,
                           struct error *error)
{
    *output = (struct output){.path = xstrdup(path)};
    int fd;
    if (strcmp(path, "-") == 0)
        fd = dup(STDOUT_FILENO);
    else if (!is_device_or_pipe(path))
        fd = open_temporary(output, mode);
    else if ((fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
                                  (is_own_link(path) ? 0 : O_NOFOLLOW))) >= 0)
        fcntl(fd, F_SETFL, 0); /* it was only to not hang on a pipe without a reader */
    if (fd < 0 || !(output->stream = fdopen(fd, "w")))
        return give_up(output, errno, error);
    return true;
}

void output_make_stdout_private(void)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
        make_private(STDOUT_FILENO);
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        output_make_stdout_private();
    return open_with_mode(output, path, PRIVATE_MODE, error);
}

bool output_open_shareable(struct output *output, const char *path, struct error *error)
{
    return open_with_mode(output, path, mode_to_replace(path), error);
}

bool output_close(struct output *output, int status, struct error *error)
{
    int cause = -status, earlier = errno;
    bool failed_earlier = ferror(output->stream);
    if (fclose(output->stream) != 0 && !cause)
        cause = errno;
    if (failed_earlier && !cause)
        cause = earlier ? earlier : EIO;
    if (!cause && output->temporary_path && rename(output->temporary_path, output->path) != 0)
        cause = errno;
    if (cause)
        return give_up(output, cause, error);
    free(output->temporary_path);
    free(output->path);
    return true;
}
