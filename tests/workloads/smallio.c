/* Small-I/O workload: alternating 64-byte write() and pread() calls on an
 * unlinked temporary file, about ten frames deep. The file stays in the page
 * cache, so this is the worst case for a tracer: the calls cost almost nothing.
 *
 *   usage: smallio [scale]        (the file is created in $TMPDIR)
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/noinline.h"

enum { RECORDS_PER_SCALE = 400000, RECORDS_PER_FILE = 16384, RECORD_WORDS = 8 };

static void fail(const char *what)
{
    perror(what);
    exit(1);
}

static NOINLINE uint64_t store_and_load(int fd, uint64_t sequence)
{
    uint64_t record[RECORD_WORDS], position = sequence % RECORDS_PER_FILE;
    for (int i = 0; i < RECORD_WORDS; i++)
        record[i] = sequence * 0x9e3779b97f4a7c15u + i;

    if (position == 0 && lseek(fd, 0, SEEK_SET) < 0)
        fail("lseek");
    if (write(fd, record, sizeof record) != sizeof record)
        fail("write");

    off_t earlier = (record[0] >> 32) % (position + 1) * sizeof record;
    if (pread(fd, record, sizeof record, earlier) != sizeof record)
        fail("pread");
    return record[sequence % RECORD_WORDS];
}

/* Each layer uses its callee's result, so that the call is not a tail call. */
#define DEFINE_LAYER(name, callee)                           \
    static NOINLINE uint64_t name(int fd, uint64_t sequence) \
    {                                                        \
        return callee(fd, sequence) * 3 + sequence;          \
    }

DEFINE_LAYER(update_page, store_and_load)
DEFINE_LAYER(update_index, update_page)
DEFINE_LAYER(update_table, update_index)
DEFINE_LAYER(run_statement, update_table)
DEFINE_LAYER(handle_request, run_statement)

int main(int argc, char **argv)
{
    double scale = argc > 1 ? strtod(argv[1], NULL) : 1;
    if (!(scale > 0)) {
        fprintf(stderr, "usage: smallio [scale > 0]\n");
        return 2;
    }

    char path[PATH_MAX];
    const char *directory = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/smallio-XXXXXX", directory ? directory : P_tmpdir);
    int fd = mkstemp(path);
    if (fd < 0)
        fail(path);
    unlink(path);

    uint64_t records = (uint64_t)(scale * RECORDS_PER_SCALE), checksum = 0;
    for (uint64_t i = 0; i < records; i++)
        checksum = checksum * 31 + handle_request(fd, i);
    close(fd);

    printf("calls %" PRIu64 " checksum %016" PRIx64 "\n", 2 * records, checksum);
    return 0;
}
