#include "export/proc/pids.h"

#include <errno.h>

#include "export/proc/files.h"
#include "symbolize/base/text.h"

bool pids_are_those_of(uint64_t pid_namespace)
{
    struct stat ours;
    return !pid_namespace || stat("/proc/self/ns/pid", &ours) != 0 ||
           (ours.st_ino == pid_namespace && proc_is_ours());
}

/* NSpid has its numbers from /proc's namespace inwards. */
static pid_t read_own_number(pid_t pid, bool *is_nested)
{
    FILE *status = proc_open_stream(pid, "status");
    char *line = NULL;
    pid_t number = 0;
    for (size_t capacity = 0; status && !number && getline(&line, &capacity, status) > 0;) {
        const char *last = starts_with(line, "NSpid:") ? strrchr(line, '\t') : NULL;
        if (last) {
            number = (pid_t)strtol(last, NULL, 10);
            *is_nested = last != strchr(line, '\t');
        }
    }
    if (status)
        fclose(status);
    free(line);
    return number;
}

pid_t pids_own_number(pid_t pid)
{
    return read_own_number(pid, &(bool){false});
}

pid_t pids_find(uint64_t pid_namespace, pid_t own_number)
{
    pid_t found = 0, hidden = 0;
    proc_list processes = proc_processes();
    for (size_t i = 0; i < processes.count && !found; i++) {
        pid_t pid = processes.items[i];
        char link[48];
        struct stat status;
        bool is_nested = false;
        snprintf(link, sizeof link, "/proc/%d/ns/pid", pid);
        if (stat(link, &status) == 0)
            found = status.st_ino == pid_namespace && pids_own_number(pid) == own_number ? pid : 0;
        else if (errno == EACCES && read_own_number(pid, &is_nested) == own_number && is_nested)
            hidden = pid;
    }
    VEC_FREE(&processes);
    return found ? found : hidden;
}
