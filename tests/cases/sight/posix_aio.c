// about: A checkpoint is written with aio_write, and awaited with aio_suspend.
// truth: 4 writes put 4194304 B in checkpoint.bin.
// exit: 0
// report: .findings[] | [.kind, (.message | test("asynchronous"))][] => unseen true
#include <aio.h>
#include <fcntl.h>

#include "tests/cases/case.h"

enum { PARTS = 4, PART_BYTES = 1 << 20 };
static char state[PARTS][PART_BYTES];

NOINLINE void save_checkpoint(int fd)
{
    struct aiocb jobs[PARTS];
    for (int i = 0; i < PARTS; i++) {
        jobs[i] = (struct aiocb){.aio_fildes = fd,
                                 .aio_buf = state[i],
                                 .aio_nbytes = PART_BYTES,
                                 .aio_offset = (off_t)i * PART_BYTES};
        jobs[i].aio_sigevent.sigev_notify = SIGEV_NONE;
        CHECK(aio_write(&jobs[i]) == 0);
    }
    for (int i = 0; i < PARTS; i++) {
        const struct aiocb *job = &jobs[i];
        while (aio_error(job) == EINPROGRESS)
            aio_suspend(&job, 1, NULL);
        CHECK(aio_return(&jobs[i]) == PART_BYTES);
    }
}

int main(void)
{
    int fd = open("checkpoint.bin", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    save_checkpoint(fd);
    CHECK(lseek(fd, 0, SEEK_END) == sizeof state && close(fd) == 0);
    SAY("done");
    return 0;
}
