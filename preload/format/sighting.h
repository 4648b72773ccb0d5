/* How the command gets hold of a module's file, which its path may not lead to. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/format/ref.h"

/* A module without a build-id has one of these letters in its place, and a number in hex. */
enum {
    MODULE_STAMPED = '@',   /* the number is the file's stamp */
    MODULE_UNSTAMPED = '?', /* the file was gone; the number only tells such modules apart */
};

enum sighting_flag {
    SIGHTING_AWAITED = 1, /* the process waits for the answer, so the module is still mapped */
    SIGHTING_LOADED = 2,  /* it was made inside dlopen */
};

/* Where a module was first met. It is linked before the module gets its number. */
struct recorded_sighting {
    ref next, process;
    uint64_t module;  /* its entry in the header */
    uint64_t address; /* of its first segment in that process */
    uint32_t flags;
    _Atomic uint32_t answered; /* a futex: the watcher has the file, or has given up */
    _Atomic int32_t kept_fd;   /* the watcher's descriptor plus 1, if it keeps one for good */
};

/* Tells a file from whatever may take its name. It leaves out the device, whose number may change
 * before a recording is recovered, and the change time, which an unlink moves. */
static inline uint64_t file_stamp(const struct stat *status)
{
    const uint64_t parts[] = {status->st_ino, status->st_size, status->st_mtim.tv_sec,
                              status->st_mtim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        stamp = (stamp ^ stamp >> 29 ^ parts[i]) * 0x9e3779b97f4a7c15u;
    return stamp;
}

/* The length of a path that the kernel gave, without the mark that it adds to a deleted file's. */
static inline size_t length_without_deleted(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), extra = sizeof mark - 1;
    return length > extra && strcmp(path + length - extra, mark) == 0 ? length - extra : length;
}
