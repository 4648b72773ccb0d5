/* A server that forks for each request. A child allocates, reads a file and exits.
 *
 *   usage: forks [requests]
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int serve(void)
{
    static char *request;
    request = malloc(8192);
    int fd = open("/etc/passwd", O_RDONLY);
    return !request || fd < 0 || read(fd, request, 256) <= 0 || close(fd);
}

int main(int argc, char **argv)
{
    long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 3000, served = 0;
    for (long i = 0; i < requests; i++) {
        if (fork() == 0)
            _exit(serve());
        int status;
        served += wait(&status) > 0 && status == 0;
    }
    printf("served %ld\n", served);
    return served != requests;
}
