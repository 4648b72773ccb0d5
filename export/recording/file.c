#include "export/recording/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "preload/format/cycles.h"

enum { GROWTH_SLACK_BYTES = 8 << 20, PAIR_ATTEMPTS = 3 };

static volatile sig_atomic_t page_was_missing;

/* A page that has gone from the file reads as zeros from then on. */
static void replace_missing_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t page_bytes = getpagesize();
    if (info->si_code <= 0)
        return; /* sent by someone, not a fault */
    if (mmap((void *)((uintptr_t)info->si_addr & -page_bytes), page_bytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        signal(number, SIG_DFL);
    page_was_missing = true;
}

static void survive_truncation(void)
{
    struct sigaction action = {.sa_sigaction = replace_missing_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &bus, NULL);
}

static void *map(int fd, size_t bytes)
{
    bool writable = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
    void *start = mmap(NULL, bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    return start == MAP_FAILED ? NULL : start;
}

static bool check_start(struct recording_file *file, const char *name, struct error *error)
{
    int fd = file->fd;
    struct stat status;
    struct {
        char magic[8];
        uint32_t version;
    } start;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        pread(fd, &start, sizeof start, 0) != sizeof start ||
        memcmp(start.magic, RECORDING_MAGIC, sizeof start.magic) != 0)
        return fail(error, "%s is not a libtrace recording", name);
    if (start.version < 1 || start.version > RECORDING_VERSION)
        return fail(error,
                    "%s is a recording of version %u, and this libtrace reads up to version %d",
                    name, start.version, RECORDING_VERSION);
    if ((size_t)status.st_size < sizeof(struct recording_header))
        return fail(error, "%s is a truncated recording: even its header is incomplete", name);
    file->version = start.version;
    return true;
}

bool recording_open(struct recording_file *file, int fd, const char *name, struct error *error)
{
    *file = (struct recording_file){.fd = fd};
    survive_truncation();
    if (check_start(file, name, error) && !(file->header = map(fd, sizeof *file->header)))
        fail(error, "cannot map %s: %s", name, strerror(errno));
    if (!file->header) {
        close(fd);
        return false;
    }
    recording_refresh(file);
    return true;
}

bool recording_open_path(struct recording_file *file, const char *path, int access,
                         struct error *error)
{
    int fd = open(path, access | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail(error, "cannot open %s: %s", path, strerror(errno));
    return recording_open(file, fd, path, error);
}

bool recording_open_view(struct recording_file *view, const struct recording_file *file)
{
    *view =
        (struct recording_file){.fd = file->fd, .version = file->version, .header = file->header};
    recording_refresh(view);
    return view->body;
}

void recording_close(struct recording_file *file)
{
    if (file->body)
        munmap(file->body, file->body_bytes);
    munmap(file->header, sizeof *file->header);
    close(file->fd);
}

void recording_refresh(struct recording_file *file)
{
    uint64_t used = file->header->used_bytes;
    struct stat status;
    if ((file->body && used <= file->body_bytes - GROWTH_SLACK_BYTES / 2) ||
        fstat(file->fd, &status))
        return;
    uint64_t size = (uint64_t)status.st_size < MAX_RECORDING_BYTES ? (uint64_t)status.st_size
                                                                   : MAX_RECORDING_BYTES;
    file->damaged |= used > size || used < sizeof *file->header;
    uint64_t bytes =
        used < size && size - used > GROWTH_SLACK_BYTES ? used + GROWTH_SLACK_BYTES : size;
    if (bytes <= file->body_bytes)
        return;
    char *body = file->body ? mremap(file->body, file->body_bytes, bytes, MREMAP_MAYMOVE)
                            : map(file->fd, bytes);
    if (body && body != MAP_FAILED) {
        file->body = body;
        file->body_bytes = bytes;
    }
}

void *recording_record(const struct recording_file *file, ref where, size_t bytes)
{
    uint64_t offset = (uint64_t)where * REF_BYTES;
    if (offset < sizeof *file->header || bytes > file->body_bytes ||
        offset > file->body_bytes - bytes)
        return NULL;
    /* Records that fill a cache line start on one, and their types count on it. */
    return bytes >= LINE_BYTES && offset % LINE_BYTES ? NULL : file->body + offset;
}

const char *recording_name(const struct recording_file *file, ref name, size_t *length)
{
    const struct recorded_name *record = recording_record(file, name, sizeof *record);
    if (!record)
        return NULL;
    *length = *(const volatile uint32_t *)&record->length;
    bool whole = *length < RECORDING_PATH_BYTES + 1 &&
                 recording_record(file, name, sizeof *record + *length);
    return whole ? record->text : NULL;
}

bool recording_is_foreign(const struct recording_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) != 0 || status.st_uid != getuid();
}

bool recording_was_cut(const struct recording_file *file)
{
    struct stat status;
    return page_was_missing && fstat(file->fd, &status) == 0 &&
           (uint64_t)status.st_size < file->body_bytes;
}

struct clock_pair recording_clock_now(const struct recording_file *file)
{
    struct clock_pair best = {0};
    uint64_t least_cycles = UINT64_MAX;
    for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
        struct timespec time;
        uint64_t before = cycles_now();
        clock_gettime(CLOCK_BOOTTIME, &time);
        uint64_t spent = cycles_now() - before, ns = time.tv_sec * 1000000000ull + time.tv_nsec;
        if (spent < least_cycles) {
            least_cycles = spent;
            best =
                (struct clock_pair){file->header->ticks_are_cycles ? before + spent / 2 : ns, ns};
        }
    }
    return best;
}
