// about: After some hours this thumbnail service fails with "Too many open files". Which function opens what is never closed?
// exit: 0
// finding: fd-leak probe_cache
// truth: its early return on a stale entry leaks 300 descriptors (of the 1500 it opens), on 100 different paths.
// decoys: read_source opens the same files more often and closes them through fdopen/fclose; scan_spool closes through
//   fdopendir/closedir; open_shards keeps 16 descriptors for life on purpose; send_reply is where
//   EMFILE would strike.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/noinline.h"

int shards[16];

NOINLINE int open_entry(int id, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "thumbs/%03d.img", id % 100);
    int fd = open(path, flags, 0600);
    if (fd < 0) {
        perror(path);
        exit(1);
    }
    return fd;
}

NOINLINE void open_shards(void)
{
    for (int i = 0; i < 16; i++)
        shards[i] = open_entry(i, O_RDWR);
}

NOINLINE int probe_cache(int id)
{
    struct stat st;
    int fd = open_entry(id / 5, O_RDONLY);
    if (fstat(fd, &st) || id % 5 == 0)
        return 0; /* stale */
    close(fd);
    return 1;
}

NOINLINE int read_source(int id)
{
    FILE *f = fdopen(open_entry(id, O_RDONLY), "r");
    int c = fgetc(f);
    fclose(f);
    return c;
}

NOINLINE int scan_spool(void)
{
    DIR *d = fdopendir(open("thumbs", O_RDONLY | O_DIRECTORY));
    int n = 0;
    while (readdir(d))
        n++;
    closedir(d);
    return n;
}

NOINLINE void send_reply(void)
{
    int p[2];
    if (pipe(p)) {
        perror("pipe");
        exit(1);
    }
    if (close(p[0]) || close(p[1]))
        exit(1);
}

int main(void)
{
    long sum = 0;
    char path[64];
    mkdir("thumbs", 0700);
    for (int i = 0; i < 100; i++)
        close(open_entry(i, O_WRONLY | O_CREAT));
    open_shards();
    for (int id = 0; id < 1500; id++) {
        sum += probe_cache(id) + read_source(id) + read_source(id + 1);
        if (id % 4 == 0)
            sum += scan_spool();
        send_reply();
    }
    for (int i = 0; i < 100; i++) {
        snprintf(path, sizeof path, "thumbs/%03d.img", i);
        unlink(path);
    }
    rmdir("thumbs");
    printf("done, checksum %ld\n", sum);
    return 0;
}
