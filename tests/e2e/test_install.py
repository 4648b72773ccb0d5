"""Installed, packaged or merely copied, the product works for an ordinary user."""
import os
import re
import shutil

import pytest

from harness.lab import BUILD, ROOT
from harness.needs import AS_NOBODY, need_commands, unshare

AS_USER = AS_NOBODY if os.geteuid() == 0 else []
FILES = {"bin/libtrace", "lib/libtrace.so", "include/libtrace.h", "lib/pkgconfig/libtrace.pc",
         "share/man/man1/libtrace.1", "share/man/man7/libtrace.7",
         "share/bash-completion/completions/libtrace"}
# It calls nothing that the library defines, so a linker may think the library unneeded.
HELLO = '#include <stdio.h>\n#include <libtrace.h>\nint main(void) { return puts("hello") < 0; }\n'


def make_command(lab, *words):
    """Works on a copy of the build, since another LIBDIR rebuilds the command."""
    need_commands("make")
    build = lab.folder / "build"
    if not build.exists():
        build.mkdir()
        lab.must(["cp", "-a", *(BUILD / name for name in (
            "platform.ok", "library-folder", "generated", "library", "command", "libtrace.so",
            "libtrace")), build])
    return ["make", "-s", "-C", ROOT, f"BUILD={build}", "LDCONFIG=true", *words]


def make(lab, *words):
    return lab.must(make_command(lab, *words))


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def check_traces(lab, *command, start=()):
    """The command line ends with a program that prints hello."""
    lab.trace.unlink(missing_ok=True)
    outcome = lab.must([*start, *AS_USER, "env", *lab.settings(), *command])
    assert outcome.own == (0, "hello\n", [])
    lab.await_trace()
    assert sum(file["written_bytes"] for file in lab.files().values()) == len("hello\n")


def test_install_and_uninstall_in_a_staging_folder(lab):
    stage = lab.folder / "a stage"
    where = f"DESTDIR={stage}", "PREFIX=/opt/x"
    lab.must(["sh", "-c", 'umask 077; exec "$@"', "sh", *make_command(lab, "install", *where)])
    assert files_in(stage) == {f"opt/x/{name}" for name in FILES}
    assert all(path.stat().st_mode & 0o044 == 0o044 for path in stage.rglob("*"))
    assert "prefix=/opt/x\n" in (stage / "opt/x/lib/pkgconfig/libtrace.pc").read_text()
    make(lab, "uninstall", *where)
    assert not files_in(stage)


@pytest.mark.parametrize("folder", ["lib", "lib64", "lib/some-linux-gnu"])
def test_a_prefix_works_even_when_moved(lab, folder):
    first, prefix = lab.folder / "first", lab.folder / "prefix"
    make(lab, "install", f"PREFIX={first}", f"LIBDIR={first / folder}")
    first.rename(prefix)
    check_traces(lab, f"LD_PRELOAD={prefix / folder}/libtrace.so", "echo", "hello")
    check_traces(lab, prefix / "bin/libtrace", "run", "echo", "hello")


def test_preloading_by_name_and_linking(lab):
    """/usr/local, and the loader's cache that lists it, are private to each command here."""
    need_commands("pkg-config")
    local, cache = lab.new_folder("local"), lab.folder / "ld.so.cache"
    shutil.copy("/etc/ld.so.cache", cache)
    inside = [*unshare("--mount"), "sh", "-ec", f"""mount --bind {local} /usr/local
        mount --bind {cache} /etc/ld.so.cache; exec "$@" """, "sh"]
    new_cache = lab.folder / "new.cache"
    said = lab.must([*inside, *make_command(
        lab, "install", f"LDCONFIG=ldconfig -X -i -C {new_cache}")]).stderr
    assert files_in(local) == FILES and "will not find" not in said
    shutil.copy(new_cache, cache)

    check_traces(lab, "LD_PRELOAD=libtrace.so", "echo", "hello", start=inside)
    (lab.work / "hello.c").write_text(HELLO)
    lab.must([*inside, "sh", "-c",
              "cc -Wl,--as-needed hello.c -o hello $(pkg-config --cflags --libs libtrace)"])
    check_traces(lab, "./hello", start=inside)


def test_the_two_files_work_in_a_folder_with_a_space(lab):
    folder = lab.new_folder("my tools")
    for file in lab.library, lab.command:
        shutil.copy(file, folder)
    check_traces(lab, folder / "libtrace", "run", "echo", "hello")
    check_traces(lab, f"LD_LIBRARY_PATH={folder}", "LD_PRELOAD=libtrace.so", "echo", "hello")


@pytest.mark.parametrize("target", ["install", "uninstall"])
@pytest.mark.parametrize("name", ["lib/libtrace.so", "include/libtrace.h"])
def test_the_packet_librarys_files_are_left_alone(lab, target, name):
    theirs = lab.work / name
    theirs.parent.mkdir()
    theirs.write_text("trace_create")
    outcome = lab.run(make_command(lab, target, f"PREFIX={lab.work}"))
    assert outcome.status != 0 and "another library" in outcome.stderr
    assert files_in(lab.work) == {name} and theirs.read_text() == "trace_create"


def test_a_layout_that_hides_the_command_is_refused(lab):
    outcome = lab.run(make_command(lab, "install", f"PREFIX={lab.work}",
                                   f"BINDIR={lab.work}/sbin"))
    assert outcome.status != 0 and "would not find" in outcome.stderr and not files_in(lab.work)


@pytest.mark.full
def test_the_package(lab):
    """This is also the build with Debian's hardening flags."""
    need_commands("dpkg-shlibdeps", "readelf")
    make(lab, "-j2", "deb", "WERROR=-Werror")
    (package,) = (lab.folder / "build").glob("libtrace_*.deb")
    control = dict(re.findall(r"^(\S+): (.*)", lab.must(["dpkg-deb", "-f", package]).stdout, re.M))
    assert lab.must([lab.command, "--version"]).stdout.split()[1] == control["Version"]
    assert "libtrace3-dev" in control["Conflicts"]
    for library in "libc6", "libdw1", "libelf1", "libprotobuf-c1", "zlib1g":
        assert re.search(rf"{library}\w* \(>= ", control["Depends"])
    lab.must(["dpkg-deb", "-x", package, "."])
    (library,) = lab.work.glob("usr/lib/*/libtrace.so")
    assert "BIND_NOW" in lab.must(["readelf", "-d", "usr/bin/libtrace"]).stdout
    check_traces(lab, f"LD_PRELOAD={library}", "echo", "hello")
    check_traces(lab, "usr/bin/libtrace", "run", "echo", "hello")


@pytest.mark.full
@pytest.mark.parametrize("variables", [
    ["CC=clang", "CFLAGS=-O0"], ["CC=clang"], ["CC=gcc", "CFLAGS=-O0"],
    ["CC=gcc", "CFLAGS=-O3 -flto=auto", "CPPFLAGS=-D_FORTIFY_SOURCE=3"]], ids=" ".join)
def test_other_compilers_and_flags(lab, variables):
    need_commands("make", variables[0][3:])
    build = lab.folder / "other"
    lab.must(["make", "-sj2", "-C", ROOT, f"BUILD={build}", "WERROR=-Werror", *variables])
    lab.record(lab.program("ending"), "return", preload=build / "libtrace.so")
    assert lab.leaks()["leak_before_end"] == 20000
