"""Where the recording goes, and that a tree keeps its one root whatever happens to the file."""
import os
import signal

import pytest

from harness.lab import PATIENCE_S, PYTHON
from harness.needs import AS_NOBODY, need_commands, need_root, unshare

WAYS = ["preloaded", "launched"]
EMPTY = 'rm -f "$LIBTRACE_RECORDING_DIR"/*'


def names(lab):
    return [process["name"] for process in lab.report()["processes"]]


@pytest.mark.parametrize("start", [
    "{}", "exec {}", "env -u LIBTRACE_RECORDING {}", "( {} & ) | cat"],
    ids=["child", "exec", "without the variable", "orphan"])
@pytest.mark.parametrize("user", ["own", "nobody"])
@pytest.mark.parametrize("way", WAYS)
def test_programs_join_a_recording_that_a_script_has_removed(lab, way, user, start):
    if user == "nobody":
        need_root()
    script = f"ls >/dev/null; {EMPTY}; " + start.format(f"{lab.program('ending')} return")
    outcome = lab.must([*AS_NOBODY * (user == "nobody"), *getattr(lab, way)("sh", "-c", script)])
    assert len(outcome.lines_with(".pftrace")) == 1
    assert not outcome.lines_with("running untraced")
    assert {"ls", "rm", "ending"} <= set(names(lab))
    assert lab.leaks()["leak_before_end"] == 20000


def test_a_root_that_drops_the_variable_stays_in_the_trace_of_run(lab):
    outcome = lab.must(lab.launched("env", "-u", "LIBTRACE_RECORDING", "ls"))
    assert len(outcome.lines_with(".pftrace")) == 1 and names(lab) == ["env", "ls"]


def test_a_subreaper_may_have_adopted_the_watcher(lab):
    adopt = ("import ctypes, subprocess, sys\n"
             "ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); subprocess.run(sys.argv[1:])")
    lab.must([PYTHON, "-c", adopt, *lab.preloaded("sh", "-c", f"{EMPTY}; ls; :")])
    assert "ls" in names(lab)


def test_a_removed_recording_gives_snapshots_and_outlasts_a_kill(lab):
    need_root()
    script = f"{EMPTY}; echo ready; echo $$; read line; kill -KILL $$"
    process = lab.start_until_ready([*AS_NOBODY, *lab.launched("sh", "-c", script)])
    for pid in process.pid, process.stdout.readline().strip():
        lab.must([*AS_NOBODY, lab.command, "snapshot", pid, "-o", "now.pftrace"])
        assert lab.report("now.pftrace")["processes"][0]["end"] == "running"
    process.stdin.close()
    assert process.wait(PATIENCE_S) == -signal.SIGKILL
    assert "rm" in names(lab)


@pytest.mark.parametrize("as_script", [False, True])
def test_all_that_a_static_program_starts_is_in_one_trace(lab, as_script):
    need_commands("cc")
    source = lab.work / "starter.c"
    source.write_text('#include <stdlib.h>\n'
                      'int main(void) { return system("ls") || system("cat /dev/null"); }\n')
    lab.compile(source, "-static", "-o", "starter")
    script = lab.work / "100%"
    script.write_text("#! ./starter\n")
    script.chmod(0o755)
    name = script.name if as_script else "starter"
    outcome = lab.must(lab.launched("-o", "%e-%%e.pftrace", f"./{name}"))
    lab.trace = lab.work / f"{name}-%e.pftrace"
    assert len(outcome.lines_with(".pftrace")) == 1 and {"ls", "cat"} <= set(names(lab))


@pytest.mark.parametrize("name", ["notes", "libtrace-1.recording"])
def test_only_an_empty_recording_is_taken_over(lab, name):
    path, content = lab.work / name, "" if name == "notes" else "words"
    path.write_text(content)
    path.chmod(0o600)
    assert lab.must(lab.preloaded("true", recording=path)).lines_with("running untraced")
    assert path.read_text() == content


def test_run_says_once_that_it_has_no_folder(lab):
    outcome = lab.run(lab.launched("--recording-dir=/missing", "sh", "-c", "ls; exit 3"))
    assert outcome.status == 3 and len(outcome.said) == 1 and outcome.lines_with("/missing")


# The working folder, what /tmp, /var/tmp and /dev/shm are, and where the recording must go.
@pytest.mark.parametrize("here, kinds, expected", [
    ("/", "disk disk memory", "/tmp"), ("/tmp", "disk disk memory", "/var/tmp"),
    ("/", "memory disk memory", "/var/tmp"), ("/", "memory memory memory", "/tmp"),
    ("/", "full closed memory", "/dev/shm"), ("/tmp", "disk closed memory", "/tmp"),
    ("/tmp", "memory closed memory", "/dev/shm"), ("/tmp", "memory closed closed", "/tmp")])
@pytest.mark.parametrize("command", ["LD_PRELOAD=/mnt/libtrace.so", "/mnt/libtrace run"])
def test_the_choice_of_a_folder(lab, command, here, kinds, expected):
    if "disk" in kinds and lab.must(["stat", "-fc%T", lab.folder]).stdout == "tmpfs\n":
        pytest.skip("the tests' own folder is not on a disk")
    options = {"memory": "rw", "closed": "ro", "full": "size=4k"}
    mounts = [f"mount --bind {lab.new_folder(f'disk{i}')} {folder}" if kind == "disk" else
              f"mount -t tmpfs -o {options[kind]} none {folder}" for i, (folder, kind) in
              enumerate(zip(("/tmp", "/var/tmp", "/dev/shm"), kinds.split()))]
    script = "; ".join([f"mount --bind {lab.command.parent} /mnt", *reversed(mounts), f"cd {here}",
                        f"LIBTRACE_OUTPUT=/dev/null {command} printenv LIBTRACE_RECORDING"])
    outcome = lab.must([*unshare("--mount"), "env", "-u", "TMPDIR", "sh", "-ec", script])
    assert os.path.dirname(outcome.stdout) == expected


def test_recover_takes_the_newest_of_all_the_folders(lab):
    recording = lab.abandon(lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait")))
    first = lab.new_folder("first")
    (first / recording.name).write_text("older")
    os.utime(first / recording.name, (0, 0))
    lab.must([*unshare("--mount"), "sh", "-ec", "; ".join([
        f"mount --bind {lab.command.parent} /mnt", f"mount --bind {lab.recording_dir} /var/tmp",
        "mount -t tmpfs none /dev/shm", f"mount --bind {first} /tmp",
        "TMPDIR=/tmp /mnt/libtrace recover -o recovered.pftrace"])])
    assert lab.report("recovered.pftrace")["processes"][0]["name"] == "ending"
