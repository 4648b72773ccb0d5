#include "tests/recorder/support.h"

#include <check.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/recording/attach.h"
#include "preload/recording/recording.h"

void start_recording(size_t ring_chunks)
{
    static struct settings settings;
    settings_init(&settings);
    settings.buffer_bytes = ring_chunks * sizeof(struct chunk);
    char path[RECORDING_PATH_BYTES];
    snprintf(path, sizeof path, "%s/unit-%d", getenv("TMPDIR") ?: "/tmp", getpid());
    ck_assert_int_eq(recording_create(path, &settings), 0);
    unlink(path);
}

void leave_room_for(size_t bytes)
{
    recording.header->reserved_bytes = recording.header->used_bytes + ESSENTIAL_BYTES + bytes;
    recording.header->trouble |= TROUBLE_DISK_FULL;
}

static void (*racer)(int number);
static pthread_barrier_t start_line;

static void *run_racer(void *number)
{
    pthread_barrier_wait(&start_line);
    racer((int)(intptr_t)number);
    return NULL;
}

void race(void (*body)(int number))
{
    pthread_t threads[RACING_THREADS];
    racer = body;
    pthread_barrier_init(&start_line, NULL, RACING_THREADS);
    for (intptr_t i = 0; i < RACING_THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_racer, (void *)i), 0);
    for (int i = 0; i < RACING_THREADS; i++)
        pthread_join(threads[i], NULL);
}
