#!/bin/bash
# about: The main thread waits for a slow step through each means by which one thread can wake another.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include "tests/cases/await.h"
#define IS(name) (strcmp(mode, name) == 0)
static const char *mode;
static sem_t *semaphore;
static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static _Atomic int word;
static int fds[2];
static char block[1 << 16];
static const struct sockaddr_un address = {AF_UNIX, "socket"};
NOINLINE void slow_step(void) { word = 1; CHECK(usleep(300000) == 0); }
static void *wake(void *unused)
{
    if (IS("mutex")) pthread_mutex_lock(&mutex);
    if (IS("once")) pthread_once(&once, slow_step); else slow_step();
    if (IS("mutex")) pthread_mutex_unlock(&mutex);
    if (IS("semaphore") || IS("shared_semaphore")) sem_post(semaphore);
    if (IS("barrier")) pthread_barrier_wait(&barrier);
    if (IS("futex")) word = 2, syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    if (IS("eventfd")) eventfd_write(fds[0], 1);
    if (IS("fifo")) CHECK(write(open("fifo", O_RDWR), "", 1) == 1);
    if (IS("self_pipe")) CHECK(write(fds[1], "", 1) == 1);
    if (IS("close")) close(fds[1]);
    if (IS("room")) CHECK(read(fds[0], block, sizeof block) > 0);
    if (IS("sigwait") || IS("signalfd")) kill(getppid(), SIGUSR1);
    if (IS("unix")) CHECK(write(accept(fds[0], NULL, NULL), "", 1) == 1);
    if (IS("accept")) CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0);
    if (IS("exit") || IS("wnohang") || IS("child")) exit(0);
    if (IS("crash")) raise(SIGKILL);
    for (;;) pause();
}
NOINLINE void await_step(pid_t child, const sigset_t *signals)
{
    struct pollfd ready = {fds[0], POLLIN};
    if (IS("mutex")) { AWAIT(word); pthread_mutex_lock(&mutex); }
    if (IS("once")) { AWAIT(word); pthread_once(&once, slow_step); }
    if (IS("semaphore") || IS("shared_semaphore")) sem_wait(semaphore);
    if (IS("barrier")) pthread_barrier_wait(&barrier);
    for (int seen; IS("futex") && (seen = word) != 2;) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, 0);
    if (IS("eventfd") || IS("signalfd") || IS("fifo")) CHECK(poll(&ready, 1, -1) == 1 && read(fds[0], block, 128) > 0);
    if (IS("self_pipe")) CHECK(poll(&ready, 1, -1) == 1 && write(fds[1], "", 1) == 1 && read(fds[0], block, 2) == 2);
    if (IS("close") || IS("exit")) CHECK(close(fds[1]) == 0 && read(fds[0], block, 1) == 0);
    if (IS("room")) {
        while (write(fds[1], block, sizeof block) > 0) {}
        CHECK(poll(&(struct pollfd){fds[1], POLLOUT}, 1, -1) == 1 && write(fds[1], block, 1) == 1);
    }
    if (IS("sigwait")) sigwait(signals, &(int){0});
    if (IS("accept")) CHECK(accept(fds[0], NULL, NULL) >= 0);
    if (IS("unix")) {
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);
        CHECK(connect(fd, (void *)&address, sizeof address) == 0 && read(fd, block, 1) == 1);
    }
    while (IS("wnohang") && !waitpid(child, NULL, WNOHANG)) usleep(10000);
    if (IS("crash")) waitpid(child, NULL, 0);
    if (IS("system")) CHECK(system("./app child") == 0);
}
int main(int count, char **words)
{
    mode = words[1];
    sigset_t signals;
    sigemptyset(&signals), sigaddset(&signals, SIGUSR1), sigprocmask(SIG_BLOCK, &signals, NULL);
    semaphore = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (IS("semaphore") ? MAP_PRIVATE : MAP_SHARED), -1, 0);
    sem_init(semaphore, 1, 0), pthread_barrier_init(&barrier, NULL, 2), unlink("socket"), unlink("fifo");
    CHECK(pipe2(fds, IS("room") ? O_NONBLOCK : 0) == 0);
    if (IS("exit")) dup2(fds[1], 1), close(fds[1]), fds[1] = 1;
    if (IS("eventfd")) fds[0] = eventfd(0, 0);
    if (IS("signalfd")) fds[0] = signalfd(-1, &signals, 0);
    if (IS("fifo")) CHECK(mkfifo("fifo", 0600) == 0 && (fds[0] = open("fifo", O_RDWR)) >= 0);
    if (IS("unix") || IS("accept"))
        CHECK(bind(fds[0] = socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0 && listen(fds[0], 1) == 0);
    pid_t child = 0;
    if (IS("mutex") || IS("once") || IS("semaphore") || IS("barrier") || IS("futex") || IS("self_pipe"))
        start(wake, NULL);
    else if (IS("child") || (!IS("system") && !(child = fork())))
        wake(NULL);
    await_step(child, &signals);
    if (child && !IS("wnohang") && !IS("crash") && !IS("exit")) /* its end explains nothing */
        kill(child, SIGKILL), waitpid(child, NULL, 0);
}
C
for mode in mutex once semaphore shared_semaphore barrier futex eventfd fifo close exit room sigwait \
    signalfd self_pipe accept unix wnohang crash system; do
    trace --leaks off -- ./app $mode
    expect "$mode $(report '[.critical_path.parts[] | select(.kind == "calls")][0].function')" "$mode slow_step"
done
trace --leaks off -- ./app signalfd
expect "$(sql "select s.name, extract_arg(s.arg_set_id, 'debug.woken_by') from slice s where s.name = 'poll'")" \
    "poll $(report '.processes[1].pid')"
