"""A real program with threads is traced on the systems that people run."""
import base64

import pytest

from harness.lab import PYTHON
from harness.needs import need_commands, need_root

THREADS, WRITES, WRITE_BYTES = 4, 50, 1000
SCRIPT = f"""
import os, threading
def work(number):
    with open(f"part-{{number}}", "wb", buffering=0) as file:
        for _ in range({WRITES}):
            file.write(bytes({WRITE_BYTES}))
threads = [threading.Thread(target=work, args=[number]) for number in range({THREADS})]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(os.confstr("CS_GNU_LIBC_VERSION"))
"""


def assert_traced(lab):
    files = lab.files()
    for number in range(THREADS):
        assert files[str(lab.work / f"part-{number}")]["written_bytes"] == WRITES * WRITE_BYTES
    assert lab.column("""select count(distinct track_id) from slice
        where name = 'write' and extract_arg(arg_set_id, 'debug.path') glob '*/part-*'""") == [
        str(THREADS)]
    # Where system calls are slow, the threads truly wait for the GIL.
    assert all(finding["message"].startswith("GIL: ") for finding in lab.report()["findings"])


def test_python_on_a_newer_glibc(lab, newer):
    command = [*newer.launcher, PYTHON, "-c", SCRIPT]
    outcome = lab.record(*command, min_wait_time=0)
    assert outcome.own == lab.run(command).own
    assert tuple(map(int, outcome.stdout.split()[1].split(".")[:2])) >= (2, 39)
    assert_traced(lab)


@pytest.mark.full
def test_python_under_gvisor(lab):
    """The sandbox's files end with it, so the trace leaves through its output."""
    need_commands("runsc")
    need_root()
    sandbox = ["runsc", f"--root={lab.new_folder('runsc')}", "--network=none", "--ignore-cgroups",
               "do", f"--cwd={lab.work}"]
    command = [PYTHON, "-c", SCRIPT]
    untraced = lab.must([*sandbox, *command])
    traced = lab.must([*sandbox, "sh", "-c", f'"$@" && base64 {lab.trace}', "sh",
                       *lab.preloaded(*command, min_wait_time=0)])
    assert traced.stdout.startswith(untraced.stdout)
    lab.trace.write_bytes(base64.b64decode(traced.stdout.removeprefix(untraced.stdout)))
    assert_traced(lab)
