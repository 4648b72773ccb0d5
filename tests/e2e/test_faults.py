"""When tracing cannot work, the program is unharmed and one line names the cause."""
import shutil
from pathlib import Path

import pytest

from harness.needs import need_commands, unshare

NO_SPACE = "space"
READY = 0, "ready\n", []


class SmallDisk:
    """A tmpfs over one of the lab's folders, seen only by the commands that `enter` prefixes."""

    def __init__(self, lab, folder, options):
        mount = f"mount -t tmpfs -o {options} disk {folder} && echo ready && exec cat"
        holder = lab.start_until_ready([*unshare("--mount"), "sh", "-c", mount])
        user = ["--user", "--preserve-credentials"] if "--map-root-user" in holder.args else []
        self.enter = ["nsenter", f"--target={holder.pid}", "--mount", *user, f"--wd={lab.work}"]
        self.view = Path(f"/proc/{holder.pid}/root{folder}")

    def fill(self):
        with pytest.raises(OSError, match="No space"), open(self.view / "filler", "wb", 0) as file:
            while True:
                file.write(bytes(1 << 16))


def assert_one_line(outcome, cause):
    assert len(outcome.lines_with(cause)) == 1, outcome.stderr


def assert_recoverable(lab, outcome):
    (recording,) = lab.recordings()
    assert outcome.lines_with(recording.name), "it must say what to recover"
    lab.trace = lab.work / "recovered.pftrace"
    lab.recover(recording)
    assert lab.leaks()["leak_before_end"] == 20000


@pytest.mark.parametrize("options, cause", [("size=64k", NO_SPACE), ("ro", "read-only")])
def test_no_room_for_the_recording(lab, options, cause):
    disk = SmallDisk(lab, lab.recording_dir, options)
    outcome = lab.run([*disk.enter, *lab.preloaded(lab.program("ending"), "wait")])
    assert outcome.own == READY
    assert_one_line(outcome, cause)
    assert outcome.said == outcome.lines_with(str(lab.recording_dir))
    assert not list(disk.view.iterdir())


def test_the_disk_fills_during_the_run(lab):
    disk = SmallDisk(lab, lab.recording_dir, "size=128m")
    script = f"echo ready; read go; exec {lab.program('scale')} stacks 200000"
    command = lab.preloaded("sh", "-c", script, min_heap_size=0)
    process = lab.start_until_ready([*disk.enter, *command])
    disk.fill()
    outcome = lab.finish(process)
    assert outcome.own == READY
    assert_one_line(outcome, "disk")
    assert any(lab.report()["lost"].values())
    assert lab.column("select 1 from slice where name = 'events lost' limit 1")


@pytest.mark.parametrize("options, cause", [("size=1m", NO_SPACE), ("ro", "read-only")])
def test_no_room_for_the_trace(lab, options, cause):
    disk = SmallDisk(lab, lab.output_dir, options)
    process = lab.start_until_ready([*disk.enter, *lab.preloaded(lab.program("ending"), "wait")])
    if cause == NO_SPACE:
        disk.fill()
    outcome = lab.finish(process)
    assert outcome.own == (0, "", [])
    assert_one_line(outcome, cause)
    assert {path.name for path in disk.view.iterdir()} <= {"filler"}
    assert_recoverable(lab, outcome)


def test_the_output_folder_vanishes(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    lab.output_dir.rmdir()
    outcome = lab.finish(process)
    assert outcome.own == (0, "", [])
    assert_one_line(outcome, "no such file")
    assert_recoverable(lab, outcome)


def test_the_recording_folder_vanishes(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    lab.watcher().await_open(*lab.recordings())
    shutil.rmtree(lab.recording_dir)
    assert lab.finish(process).own == (0, "", [])
    assert lab.leaks()["leak_before_end"] == 20000


def test_there_is_no_recording_folder(lab):
    lab.recording_dir.rmdir()
    outcome = lab.run(lab.preloaded("sh", "-c", f"{lab.program('ending')} wait; true"))
    assert outcome.own == READY
    assert_one_line(outcome, "no such file")


def test_the_command_is_missing(lab):
    alone = shutil.copy(lab.library, lab.new_folder("alone"))
    no_commands = f"PATH={lab.work}"
    outcome = lab.run(lab.preloaded(no_commands, lab.program("ending"), "wait", preload=alone))
    assert outcome.own == READY
    assert_one_line(outcome, "no such file")
    assert_recoverable(lab, outcome)


@pytest.mark.parametrize("limit", [
    "fsize=100", "fsize=1000000", "fsize=30000000", "as=12000000", "as=60000000", "data=1000000",
    "stack=65536", "nofile=5", "nofile=8", "nproc=1", "memlock=0"])
def test_a_tight_limit(lab, limit):
    need_commands("prlimit")
    command = lab.program("ending"), "wait"
    assert lab.run(["prlimit", f"--{limit}", *command]).own == READY
    outcome = lab.run(["prlimit", f"--{limit}", *lab.preloaded(*command)])
    assert outcome.own == READY
    if lab.trace.exists():
        assert lab.files()[str(lab.work / "last")]["written_bytes"] == 5
    else:
        assert 1 <= len(outcome.said) <= 2, outcome.stderr
        if lab.recordings():
            assert_recoverable(lab, outcome)


def test_the_summary_goes_to_a_closed_pipe(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    process.stderr.close()
    process.stdin.close()
    assert process.wait() == 0
    lab.await_trace()
    assert lab.leaks()["leak_before_end"] == 20000
