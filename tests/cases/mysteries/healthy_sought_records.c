// about: An index seeks to each small record that it wants, with a descriptor and with a stream.
// exit: 0
// finding: none
// truth: No two reads are near each other, so a buffer would save no call.
#include <fcntl.h>

#include "tests/cases/case.h"

enum { RECORDS = 20011, SPACING = 8192 };

NOINLINE void fetch_record(int fd, off_t at)
{
    char record[48];
    CHECK(lseek(fd, at, SEEK_SET) == at && read(fd, record, sizeof record) == sizeof record);
}

NOINLINE void fetch_key(FILE *stream, off_t at)
{
    char key[16];
    CHECK(fseeko(stream, at, SEEK_SET) == 0 && fread(key, sizeof key, 1, stream) == 1);
}

int main(void)
{
    int fd = open("pack", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, (off_t)RECORDS * SPACING) == 0);
    FILE *stream = fopen("pack", "r");
    CHECK(stream && setvbuf(stream, NULL, _IONBF, 0) == 0);
    for (long i = 0; i < 20000; i++) {
        off_t at = i % 500 * 1237 % RECORDS * SPACING;
        fetch_record(fd, at);
        fetch_key(stream, at);
    }
    CHECK(fclose(stream) == 0 && close(fd) == 0 && unlink("pack") == 0);
}
