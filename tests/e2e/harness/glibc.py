"""The C libraries that tests run programs on: the machine's own, and a newer one."""
import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from harness.lab import ROOT, public_folder
from harness.needs import need

GLIBCS = "own", "newer"
NEW_ENOUGH = 2, 39
SYSTEM_LIBRARIES = f"/usr/lib/{os.uname().machine}-linux-gnu"


def own_version():
    return tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]))


class Glibc:
    """Without a folder, the machine's own."""

    def __init__(self, folder=None):
        self.link_flags, self.launcher = [], []
        if folder:
            loader, path = next(folder.glob("ld-linux*")), f"{folder}:{SYSTEM_LIBRARIES}"
            # Unlike RUNPATH, the older RPATH also counts for what the program's libraries need.
            self.link_flags = [f"-Wl,--dynamic-linker={loader},-rpath={path},--disable-new-dtags"]
            # The start of a command line, for a program that is already linked.
            self.launcher = [loader, "--library-path", path]


@contextlib.contextmanager
def newer_glibc():
    """Gives a copy that a program can still load after giving up root."""
    if own_version() >= NEW_ENOUGH and "NEWER_GLIBC" not in os.environ:
        yield Glibc()
        return
    found = subprocess.run([ROOT / "scripts" / "newer-glibc"], capture_output=True, text=True)
    need(found.returncode == 0, f"a newer glibc: {found.stderr}")
    with public_folder() as folder:
        for library in Path(found.stdout.strip()).glob("*.so.[0-9]"):
            shutil.copy(library, folder)
        yield Glibc(folder)
