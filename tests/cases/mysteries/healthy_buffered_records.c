// about: This converter writes 400000 short records as text, reads them back, and stores them in binary. Nothing is wrong.
// exit: 0
// finding: none
// truth: stdio buffers all of it, so the kernel sees only full blocks, and a last partial one for each pass over a file.
// decoys: write_reading, parse_reading and store_reading make 1.2 million stdio calls of under 24 B each; readings.csv is
//   opened twice; note_phase flushes three short lines.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/noinline.h"

struct reading {
    int id, sensor, value;
};

NOINLINE void note_phase(const char *phase)
{
    if (puts(phase) < 0 || fflush(stdout))
        exit(1);
}

NOINLINE void write_reading(FILE *csv, int id)
{
    if (fprintf(csv, "%d,%d,%d\n", id, id % 64, id * 37 % 10007) < 0)
        exit(1);
}

NOINLINE int parse_reading(FILE *csv, struct reading *r)
{
    char line[64];
    return fgets(line, sizeof line, csv) &&
           sscanf(line, "%d,%d,%d", &r->id, &r->sensor, &r->value) == 3;
}

NOINLINE void store_reading(FILE *bin, const struct reading *r)
{
    if (fwrite(r, sizeof *r, 1, bin) != 1)
        exit(1);
}

int main(void)
{
    long sum = 0;
    note_phase("collecting");
    FILE *csv = fopen("readings.csv", "w"), *bin = fopen("readings.bin", "w");
    if (!csv || !bin)
        return 1;
    for (int id = 0; id < 400000; id++)
        write_reading(csv, id);
    if (fclose(csv) || !(csv = fopen("readings.csv", "r")))
        return 1;
    note_phase("converting");
    for (struct reading r; parse_reading(csv, &r); sum += r.value)
        store_reading(bin, &r);
    if (fclose(csv) || fclose(bin))
        return 1;
    note_phase("cleaning up");
    unlink("readings.csv"), unlink("readings.bin");
    printf("converted, checksum %ld\n", sum);
    return 0;
}
