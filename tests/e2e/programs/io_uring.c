/* Sets up an io_uring as liburing does. Exits with 1 where the kernel refuses. */
#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct io_uring_params parameters = {0};
    return syscall(SYS_io_uring_setup, 4, &parameters) < 0;
}
