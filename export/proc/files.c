#include "export/proc/files.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

struct proc_path {
    char text[80];
};

static struct proc_path path_of(pid_t pid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

bool proc_is_ours(void)
{
    static _Atomic int answer = -1;
    char target[16] = "";
    if (answer < 0)
        answer = readlink("/proc/self", target, sizeof target - 1) > 0 &&
                 strtol(target, NULL, 10) == getpid();
    return answer;
}

int proc_open(pid_t pid, const char *name)
{
    return open(path_of(pid, name).text, O_RDONLY | O_CLOEXEC);
}

FILE *proc_open_stream(pid_t pid, const char *name)
{
    return fopen(path_of(pid, name).text, "re");
}

bool proc_read(pid_t pid, const char *name, char *text, size_t capacity)
{
    int fd = proc_open(pid, name);
    ssize_t length = fd < 0 ? 0 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static proc_list list_numbers(const char *folder)
{
    proc_list numbers = {0};
    DIR *listing = opendir(folder);
    if (!listing)
        return numbers;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (isdigit((unsigned char)*entry->d_name))
            VEC_PUSH(&numbers, (int)strtol(entry->d_name, NULL, 10));
    closedir(listing);
    return numbers;
}

proc_list proc_processes(void)
{
    return list_numbers("/proc");
}

proc_list proc_threads(pid_t pid)
{
    return list_numbers(path_of(pid, "task").text);
}

proc_list proc_descriptors(pid_t pid)
{
    return list_numbers(path_of(pid, "fd").text);
}

int proc_stat_descriptor(pid_t pid, int fd, struct stat *status)
{
    char name[16];
    snprintf(name, sizeof name, "fd/%d", fd);
    return stat(path_of(pid, name).text, status);
}

pid_t proc_other_thread(pid_t pid)
{
    proc_list threads = proc_threads(pid);
    pid_t found = pid;
    VEC_EACH (thread, &threads)
        found = found == pid ? *thread : found;
    VEC_FREE(&threads);
    return found;
}
