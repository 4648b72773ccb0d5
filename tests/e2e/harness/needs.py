"""What a test needs of the machine. A lack skips the test, or fails it when CI is set."""
import os
import shutil
import subprocess

import pytest

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def need(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_commands(*names):
    for name in names:
        need(shutil.which(name), name)


def need_root():
    need(os.geteuid() == 0, "root")


def need_library(name):
    """Returns the library's path."""
    path = subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
    need(os.path.isabs(path), name)
    return os.path.realpath(path)


def unshare(*flags):
    """Returns the start of a command line that runs in new namespaces."""
    command = ["unshare", *(["--map-root-user"] if os.geteuid() else []), *flags]
    need(subprocess.run([*command, "true"], capture_output=True).returncode == 0, "namespaces")
    return command
