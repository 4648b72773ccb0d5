#!/bin/bash
# about: Programs that could use dlmopen, asynchronous I/O or OpenMP are told of a gap only if they did.
# needs: clang
# except: oldest: it needs the machine's libaio and OpenMP.
. "${0%/*}/../case.sh"
mkdir private
compile private/plugin.so -shared -fPIC <<<'int run(void) { return 0; }'
cat >app.c <<'C'
#include <aio.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <libaio.h>
#include <string.h>
#include "tests/cases/case.h"
#define IS(word) (strcmp(argv[argc - 1], word) == 0)
static char data[4096];
int main(int argc, char **argv)
{
    int fd = open("data", O_RDWR | O_CREAT, 0600), count = 0;
    io_context_t context = 0;
    CHECK(io_setup(1, &context) == 0);
    struct iocb job;
    io_prep_pwrite(&job, fd, data, sizeof data, 0);
    if (IS("libaio"))
        CHECK(io_submit(context, 1, &(struct iocb *){&job}) == 1 &&
              io_getevents(context, 1, 1, &(struct io_event){0}, NULL) == 1);
    struct aiocb request = {.aio_fildes = fd, .aio_lio_opcode = LIO_WRITE, .aio_buf = data, .aio_nbytes = 9};
    if (IS("list"))
        CHECK(lio_listio(LIO_WAIT, &(struct aiocb *){&request}, 1, NULL) == 0 && aio_return(&request) == 9);
    if (IS("closed")) /* found through the program's own RUNPATH */
        CHECK(dlclose(dlmopen(LM_ID_NEWLM, "plugin.so", RTLD_NOW)) == 0);
    if (IS("nothing"))
        CHECK(!dlmopen(LM_ID_NEWLM, "missing.so", RTLD_NOW) && strstr(dlerror(), "missing.so") &&
              dlmopen(LM_ID_BASE, "plugin.so", RTLD_NOW) && aio_fsync(-1, &request) < 0);
#pragma omp parallel num_threads(IS("team") ? 2 : 1)
#pragma omp critical
    count++;
    return !count;
}
C
unseen() {
    trace --min-wait-time 0 -- ./app "$1"
    report '.findings[] | select(.kind == "unseen") | .message'
}
compile app -fopenmp -laio "-Wl,--enable-new-dtags,-rpath,$work/private" <app.c
expect "$(unseen nothing)" ""
expect "$(unseen team)" "*OpenMP*"
expect "$(unseen closed)" "*dlmopen*"
expect "$(unseen list)" "*asynchronous*"
expect "$(unseen libaio)" "*asynchronous*"
expect "$(report '.files[] | select(.path == "asynchronous I/O") | .calls')" 1
clang -fopenmp -D_GNU_SOURCE -I"$root" app.c -laio -o app || fail "it does not compile with LLVM's OpenMP"
expect "$(unseen alone)" ""
expect "$(unseen team)" "*OpenMP*"
