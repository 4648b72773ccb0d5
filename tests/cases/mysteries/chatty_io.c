// about: This request handler spends its time in the kernel although it moves little data. Which function makes most of the system calls?
// exit: 0
// finding: small-io log_field
// finding: reopen load_settings
// truth: log_field makes 12000 writes of under 20 B to access.log (fprintf + fflush); load_settings re-opens app.conf 3000 times.
//   All of that goes through stdio: the program never calls open, read or write for those two
//   files.
// decoys: save_snapshot writes far more bytes (8 MiB) in 8 calls; append_metric calls fprintf more often (30000) but is buffered.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/noinline.h"

char image[1 << 20];

NOINLINE int load_settings(void)
{
    FILE *f = fopen("app.conf", "r");
    char line[128];
    int limit = 1;
    if (!f)
        exit(1);
    while (fgets(line, sizeof line, f))
        sscanf(line, "limit=%d", &limit);
    fclose(f);
    return limit;
}

NOINLINE void log_field(FILE *log, int key, int value)
{
    fprintf(log, "f%d=%d\n", key, value);
    if (fflush(log))
        exit(1);
}

NOINLINE void append_metric(FILE *metrics, int value)
{
    if (fprintf(metrics, "%d\n", value) < 0)
        exit(1);
}

NOINLINE void save_snapshot(void)
{
    int fd = open("snapshot.bin", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < 8; i++)
        if (write(fd, image, sizeof image) < 0)
            exit(1);
    if (close(fd))
        exit(1);
}

NOINLINE void handle_request(FILE *log, FILE *metrics, int id)
{
    for (int k = 0, limit = 1; k < 12; k++) {
        limit = k % 4 ? limit : load_settings();
        log_field(log, k, id % limit);
    }
    for (int k = 0; k < 30; k++)
        append_metric(metrics, id + k);
}

int main(void)
{
    FILE *conf = fopen("app.conf", "w"), *log = fopen("access.log", "w"),
         *metrics = fopen("metrics.txt", "w");
    if (!conf || !log || !metrics)
        return 1;
    fputs("name=shop\nlimit=500\n", conf);
    fclose(conf);
    for (int id = 0; id < 1000; id++)
        handle_request(log, metrics, id);
    save_snapshot();
    fclose(log);
    fclose(metrics);
    unlink("app.conf"), unlink("access.log"), unlink("metrics.txt"), unlink("snapshot.bin");
    puts("served 1000 requests");
    return 0;
}
