/* Prints what a program can learn about itself, then works with every descriptor used up. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/cases/case.h"

enum { DESCRIPTORS = 32 };

static void print_status(void)
{
    static const char *const fields[] = {
        "Threads:", "SigBlk:", "SigIgn:", "SigCgt:", "SigPnd:", "ShdPnd:", "TracerPid:", "Umask:"};
    char line[512];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
            if (strncmp(line, fields[i], strlen(fields[i])) == 0)
                fputs(line, stdout);
    fclose(status);
}

static void print_state(void)
{
    stack_t signal_stack;
    const char *loader_error = dlerror();
    printf("dlerror: %s\n", loader_error ? loader_error : "none");
    CHECK(sigaltstack(NULL, &signal_stack) == 0);
    printf("signal stack: %zu\n", signal_stack.ss_size);
    printf("children: %d\n", waitpid(-1, NULL, WNOHANG | __WALL));
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d: %d %d\n", fd, fcntl(fd, F_GETFD), fcntl(fd, F_GETFL));
    print_status();
}

NOINLINE void *leak_without_descriptors(void *unused)
{
    CHECK(sink = malloc(20000));
    return unused;
}

int main(void)
{
    printf("errno: %d\n", errno);
    print_state();

    CHECK(!dlopen("./missing.so", RTLD_NOW));
    churn(100);
    print_state();

    int count = 0;
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        count++;
    printf("opened %d, then errno %d\n", count, errno);
    join(start(leak_without_descriptors, NULL));
    return 0;
}
