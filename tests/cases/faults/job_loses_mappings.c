// about: A batch job's RSS grows with each file, though its heap is tiny. Which function is at fault?
// exit: 0
// report: .findings[0].function => sum_segment
// truth: sum_segment maps 512 KB each time, and never unmaps it. Nothing points to any of the 100 mappings.
// decoys: load_index maps 4 MB, which a global keeps.
// report: .findings[] | .kind, .unreachable, .bytes > 48000000 => leak true true
// report: .processes[0].heap.unreachable_bytes => 0
#include "tests/cases/case.h"
#include <fcntl.h>
#include <sys/mman.h>

char *volatile index_data;

NOINLINE void load_index(int fd)
{
    CHECK((index_data = mmap(NULL, 4 << 20, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0)) !=
          MAP_FAILED);
}

NOINLINE long sum_segment(int fd)
{
    long sum = 0;
    char *data = mmap(NULL, 512 << 10, PROT_READ, MAP_PRIVATE, fd, 0);
    CHECK(data != MAP_FAILED);
    for (int at = 0; at < 512 << 10; at += 4096)
        sum += data[at];
    return sum;
}

int main(void)
{
    int fd = open("segments", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && unlink("segments") == 0 && ftruncate(fd, 4 << 20) == 0);
    load_index(fd);
    long sum = 0;
    for (int i = 0; i < 100; i++)
        sum += sum_segment(fd);
    printf("%ld\n", sum);
}
