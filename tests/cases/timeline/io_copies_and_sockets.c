// about: Wide stdio, dprintf, sendfile into a socket, copy_file_range, popen and a descriptor passed in a message each move their bytes under the right path.
// exit: 0
// env: LIBTRACE_MIN_WAIT_TIME=0
// sql: select name, sum(extract_arg(arg_set_id, 'debug.bytes')) from slice where extract_arg(arg_set_id, 'debug.path') glob '/*/wide.txt' and name in ('read', 'write') group by 1 => read 10; write 10
// sql: select name, extract_arg(arg_set_id, 'debug.bytes') from slice where extract_arg(arg_set_id, 'debug.path') glob '/*/copy.txt' and extract_arg(arg_set_id, 'debug.bytes') order by ts => copy_file_range 10; write 3; pwrite 2
// sql: select name, extract_arg(arg_set_id, 'debug.bytes') from slice where extract_arg(arg_set_id, 'debug.path') glob 'unix *' and extract_arg(arg_set_id, 'debug.bytes') order by ts => sendfile 10; recv 10; sendmsg 1; recvmsg 1
// sql: select name, sum(extract_arg(arg_set_id, 'debug.bytes')) from slice where extract_arg(arg_set_id, 'debug.path') = 'pipe' and name in ('read', 'write') group by 1 => read 6; write 6
// except: aarch64: it runs this machine's shell.
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <wchar.h>

#include "tests/cases/case.h"

static int pass(int fd, const int *sockets)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = "", byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    CHECK(sendmsg(sockets[0], &message, 0) == 1 && recvmsg(sockets[1], &message, 0) == 1);
    memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return fd;
}

int main(void)
{
    wchar_t line[20];
    FILE *wide = fopen("wide.txt", "w");
    CHECK(fwprintf(wide, L"%ls\n", L"wide text") == 10 && fclose(wide) == 0);
    wide = fopen("wide.txt", "r");
    CHECK(fgetws(line, 20, wide) && fclose(wide) == 0);

    int sockets[2], from = open("wide.txt", O_RDONLY), to = creat("copy.txt", 0600);
    char data[16];
    CHECK(copy_file_range(from, NULL, to, NULL, 100, 0) == 10 && dprintf(to, "%d", 123) == 3);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    CHECK(sendfile(sockets[0], from, &(off_t){0}, 100) == 10);
    CHECK(recv(sockets[1], data, sizeof data, 0) == 10);
    CHECK(pwrite(pass(to, sockets), "ab", 2, 0) == 2);

    FILE *child = popen("echo child", "r");
    CHECK(fgets(data, sizeof data, child) && pclose(child) == 0);
    return 0;
}
