"""The C libraries that tests run programs on: the machine's own, and scripts/other-glibc's."""
import contextlib
import dataclasses
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.lab import BUILD, ROOT, public_folder
from harness.needs import need

# With the marks of the tests that run on each.
GLIBCS = {"own": [], "newer": [], "oldest": [pytest.mark.full], "newest": [pytest.mark.full]}
NEWER = 2, 39
SYSTEM_LIBRARIES = f"/usr/lib/{os.uname().machine}-linux-gnu"


@dataclasses.dataclass
class Glibc:
    name: str
    # Holds libtrace.so and libtrace; and cc and c++, unless the machine's own are right.
    folder: Path
    # The start of a command line, for a program that is already linked.
    launcher: list


def own_version():
    return tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]))


def is_own(name):
    return name == "own" or (
        name == "newer" and own_version() >= NEWER and "NEWER_GLIBC" not in os.environ)


def add_compilers(folder, search_path, flags, is_in_parts):
    """Before glibc 2.34, parts of libc are libraries of their own, which no case names."""
    parts = "-Wl,--as-needed -ldl -lrt -lutil" if is_in_parts else ""
    for compiler in "cc", "c++":
        real = shutil.which(compiler, path=search_path)
        need(real, compiler)
        (folder / compiler).write_text(
            f'#!/bin/sh\nexec {shlex.join([real, *flags])} "$@" {parts}\n')
        (folder / compiler).chmod(0o755)


def copy_glibc(name, folder):
    """Adds compilers that link programs to the copy, and returns its launcher."""
    found = subprocess.run([ROOT / "scripts" / "other-glibc", name], capture_output=True, text=True)
    need(found.returncode == 0, f"the {name} glibc: {found.stderr}")
    original, copy = Path(found.stdout.strip()), folder / "glibc"
    copy.mkdir()
    for library in original.glob("*.so.*"):
        shutil.copy(library, copy)
    loader, path = next(copy.glob("ld-linux*")), f"{copy}:{SYSTEM_LIBRARIES}"
    # Unlike RUNPATH, the older RPATH also counts for what the program's libraries need.
    flags = f"-Wl,--dynamic-linker={loader},-rpath={path},--disable-new-dtags"
    add_compilers(folder, f"{original}:{os.environ['PATH']}", [flags], name == "oldest")
    return [loader, "--library-path", path]


@contextlib.contextmanager
def prepared_glibc(name):
    """Gives copies that a program can still load after giving up root.

    On every glibc but the machine's own, the library is the checked build. The oldest has a build
    of its own, and runs the command too.
    """
    with public_folder() as folder:
        launcher = [] if is_own(name) else copy_glibc(name, folder)
        if not launcher and own_version() < (2, 34):
            add_compilers(folder, os.environ["PATH"], [], True)
        build = BUILD / "oldest" if name == "oldest" else BUILD
        shutil.copy(build / ("libtrace.so" if name == "own" else "checked/libtrace.so"), folder)
        if name == "oldest":
            subprocess.run([folder / "cc", f"@{build}/command.inputs", "-o", folder / "libtrace"],
                           check=True)
        else:
            shutil.copy(build / "libtrace", folder)
        yield Glibc(name, folder, launcher)
