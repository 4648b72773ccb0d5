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


@pytest.mark.parametrize("glibc, least", [
    ("newer", (2, 39)),
    pytest.param("newest", (2, 42), marks=pytest.mark.full)], indirect=["glibc"])
def test_python_on_a_later_glibc(lab, glibc, least):
    command = [*glibc.launcher, PYTHON, "-c", SCRIPT]
    outcome = lab.record(*command, min_wait_time=0)
    assert outcome.own == lab.run(command).own
    assert tuple(map(int, outcome.stdout.split()[1].split(".")[:2])) >= least
    assert_traced(lab)


@pytest.mark.full
@pytest.mark.parametrize("glibc", ["oldest"], indirect=True)
def test_the_oldest_glibc_runs_the_command_and_says_that_it_has_no_samples(lab, glibc):
    (lab.work / "version.c").write_text("""#include <gnu/libc-version.h>
        #include <stdio.h>
        int main(void) { return puts(gnu_get_libc_version()) < 0; }""")
    lab.compile(lab.work / "version.c", "-o", "version")
    outcome = lab.must(lab.launched("--cpu", "./version"))
    assert outcome.stdout == "2.28\n" and outcome.lines_with("they need glibc 2.35")
    assert str(glibc.launcher[0]) in lab.must(["readelf", "--segments", lab.command]).stdout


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
