/* How the library and the command tell that a file is a module's, where it has no build-id. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

/* A module without a build-id has one of these letters in its place, and a number in hex. */
enum {
    MODULE_STAMPED = '@',   /* the number is the file's stamp */
    MODULE_UNSTAMPED = '?', /* the file was gone; the number only tells such modules apart */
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
