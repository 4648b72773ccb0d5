#!/bin/bash
# about: A short-lived child loads a module whose file is then out of reach. It is named all the same, for root and for an ordinary user, with a build-id and without.
# decoys: other.so has the same code under another name, and takes the module's path.
# needs: root
. "${0%/*}/../case.sh"
cat >plugin.c <<'C'
#include "tests/cases/case.h"
NOINLINE static void NAME(void) { CHECK(sink = malloc(81000)); }
void run(void) { NAME(); sink = sink; }
C
cat >host.c <<'C'
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include "tests/cases/case.h"
#define IS(word) (strcmp(how, word) == 0)
NOINLINE static void wanted(void) { CHECK(sink = malloc(81000)); }
static int fill(int to, const char *path)
{
    int from = open(path, O_RDONLY);
    CHECK(sendfile(to, from, NULL, 1 << 24) > 0 && close(from) == 0);
    return to;
}
static void copy(const char *from, const char *to) { close(fill(creat(to, 0755), from)); }
static void put(const char *path, const char *format, int id)
{
    int fd = open(path, O_WRONLY);
    CHECK(dprintf(fd, format, id) > 0 && close(fd) == 0);
}
static void enter_namespace(void)
{
    int user = getuid(), group = getgid();
    CHECK(unshare(CLONE_NEWNS | (user ? CLONE_NEWUSER : 0)) == 0);
    if (user) {
        put("/proc/self/setgroups", "deny", 0);
        put("/proc/self/uid_map", "0 %d 1", user);
        put("/proc/self/gid_map", "0 %d 1", group);
    }
    CHECK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}
static void *load(const char *how)
{
    char path[4096];
    int fd = -1;
    CHECK(realpath("old.so", path));
    if (IS("memfd") || IS("fork")) {
        sprintf(path, "/proc/self/fd/%d", fd = fill(memfd_create("code", 0), "old.so"));
    } else if (IS("unpacked") || IS("rewritten")) {
        copy("old.so", strcpy(path, "./new.so"));
    } else if (IS("covered")) {
        enter_namespace();
        CHECK(mount("jail/inner.so", "other.so", NULL, MS_BIND, NULL) == 0);
        CHECK(realpath("other.so", path));
    } else if (IS("chroot")) {
        enter_namespace();
        CHECK(chroot("jail") == 0);
        strcpy(path, "/inner.so");
    } else if (IS("pivot") || IS("unmounted")) {
        enter_namespace();
        CHECK(mount("none", "jail", "tmpfs", 0, NULL) == 0);
        copy("old.so", "jail/inner.so");
        if (IS("pivot"))
            CHECK(chdir("jail") == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
                  umount2(".", MNT_DETACH) == 0);
        strcpy(path, IS("pivot") ? "/inner.so" : "jail/inner.so");
    }
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin && (fd < 0 || close(fd) == 0));
    if (IS("unpacked") || IS("unlinked"))
        CHECK(unlink(path) == 0);
    if (IS("replaced"))
        CHECK(rename("other.so", path) == 0);
    return plugin;
}
static void child(const char *how, char *self)
{
    if (IS("fexecve"))
        fexecve(fill(memfd_create("app", MFD_CLOEXEC), self), (char *[]){self, NULL}, environ);
    void *plugin = load(how);
    pid_t pid = IS("fork") ? fork() : 0;
    if (pid) {
        reap(pid, 0);
        return;
    }
    ((void (*)(void))dlsym(plugin, "run"))();
    if (IS("rewritten") || IS("unmounted"))
        CHECK(dlclose(plugin) == 0);
    if (IS("rewritten"))
        copy("other.so", "new.so");
    if (IS("unmounted"))
        CHECK(umount("jail") == 0);
}
int main(int argc, char **argv)
{
    pid_t pid = argc > 1 ? fork() : 0;
    if (pid)
        reap(pid, 0);
    else if (argc > 1)
        child(argv[1], argv[0]);
    else
        wanted();
    _exit(0);
}
C
cat >linked.c <<'C'
#include "tests/cases/case.h"
void run(void);
int main(int argc, char **argv) { CHECK(argc && rename("other.so", "old.so") == 0 && unlink(*argv) == 0); run(); }
C
ways="unpacked unlinked replaced rewritten memfd fork fexecve covered chroot pivot unmounted linked"
cp "$libtrace" "$library" .
for id in sha1 none; do
    compile wanted.so -shared -fPIC -DNAME=wanted "-Wl,--build-id=$id" <plugin.c
    compile other.so -shared -fPIC -DNAME=decoys "-Wl,--build-id=$id" <plugin.c
    compile host "-Wl,--build-id=$id" <host.c
    cp wanted.so old.so
    compile linked -x none ./old.so "-Wl,--build-id=$id" <linked.c
    for user in 0 65534; do
        for way in $ways; do
            mkdir -p "$id-$user-$way/jail" && chmod 777 "$id-$user-$way"
            cp host linked old.so other.so "$id-$user-$way"
            cp old.so "$id-$user-$way/jail/inner.so"
        done
    done
done
sleep 0.05 # so that none of those files counts as made during its run
for folder in {sha1,none}-*; do
    IFS=- read -r _ user way <<<"$folder"
    cd "$folder" || exit 2
    program=(./host "$way")
    [ "$way" = linked ] && program=(./linked)
    setpriv --reuid "$user" --regid "$user" --clear-groups ../libtrace run -o t.pftrace "${program[@]}" >out 2>err ||
        fail "$folder: $(cat out err)"
    expect "$folder $(report '(.top.leaked[0] | .function, .leaked_bytes, .line > 0), (.notes[] | select(.kind == "symbols").message)')" "$folder wanted 81000 true"
    cd ..
done
