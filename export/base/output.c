#include "export/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolize/base/memory.h"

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

static int open_temporary(struct output *output, bool private)
{
    char *target = is_own_link(output->path) ? realpath(output->path, NULL) : NULL;
    if (target) {
        free(output->path);
        output->path = target;
    }
    uint64_t random = (uint64_t)getpid();
    (void)!getrandom(&random, sizeof random, GRND_NONBLOCK);
    int folder_length = (int)(lbasename(output->path) - output->path);
    output->temporary_path = xasprintf("%.*s.libtrace-%016llx.tmp", folder_length, output->path,
                                       (unsigned long long)random);
    return open(output->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                private ? 0600 : 0666);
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

bool output_open(struct output *output, const char *path, bool private, struct error *error)
{
    *output = (struct output){.path = xstrdup(path)};
    int fd;
    if (strcmp(path, "-") == 0)
        fd = dup(STDOUT_FILENO);
    else if (!is_device_or_pipe(path))
        fd = open_temporary(output, private);
    else if ((fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
                                  (is_own_link(path) ? 0 : O_NOFOLLOW))) >= 0)
        fcntl(fd, F_SETFL, 0); /* it was only to not hang on a pipe without a reader */
    if (fd < 0 || !(output->stream = fdopen(fd, "w")))
        return give_up(output, errno, error);
    return true;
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
