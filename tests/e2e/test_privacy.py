"""Recordings, and files that hold command lines, are their owner's alone. A recording gives nobody
root's rights."""
import gzip
import os
import stat

import pytest

from harness.needs import AS_NOBODY, NOBODY, need_commands, need_root
from harness.perfetto import arg

PERMISSIVE = ["sh", "-c", 'umask 0; exec "$@"', "sh"]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_recording_is_private_and_out_of_sight(lab):
    lab.start_until_ready([*PERMISSIVE, *lab.preloaded(lab.program("ending"), "wait")])
    (recording,) = lab.recording_dir.iterdir()
    assert mode(recording) == 0o600
    assert os.listdir(lab.work) == ["last"]


WRITERS = {
    "snapshot": "snapshot $PID -o out", "recover": "recover $RECORDING -o out",
    "chrome snapshot": "snapshot $PID -o out.json && mv out.json out",
    "merge": "merge first.pftrace -o out", "symbolize": "symbolize first.pftrace -o out",
    "export": "export --format chrome first.pftrace -o out",
    "redirected export": "export --format chrome first.pftrace >out",
    "redirected snapshot": "snapshot $PID -o - >out",
    "redirected report": "report first.pftrace >out",
    "redirected JSON": "report --json first.pftrace >out"}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_with_a_command_line_is_private(lab, writer):
    lab.record("true", "-pSECRET")
    lab.trace.rename(lab.work / "first.pftrace")
    server = lab.start_until_ready(lab.preloaded(lab.program("server"), "-pSECRET"))
    lab.must(["env", f"PID={server.pid}", f"RECORDING={lab.recordings()[0]}", "sh", "-c",
              f"umask 0; touch out; {lab.command} {WRITERS[writer]}"])
    assert (lab.work / "out").stat().st_size and mode(lab.work / "out") == 0o600


@pytest.mark.parametrize("umask", ["0", "777"])
def test_a_trace_is_private_whatever_the_umask(lab, umask):
    lab.must(["sh", "-c", f'umask {umask}; exec "$@"', "sh", *lab.preloaded("true")])
    assert mode(lab.trace) == 0o600


def test_a_log_that_a_report_is_added_to_keeps_its_mode(lab):
    lab.record("true")
    lab.must(["sh", "-c", f"umask 022; echo first >log; {lab.command} report {lab.trace} >>log"])
    assert mode(lab.work / "log") == 0o644


@pytest.mark.parametrize("kind", ["folded", "pprof", "memory"])
def test_a_profile_can_be_shared_but_never_replaces_a_more_private_file(lab, kind):
    lab.record(lab.program("ending"), "return", "-pSECRET")
    out = lab.work / "out"
    export = [*PERMISSIVE, lab.command, "export", "--format", kind, lab.trace, "-o", out]
    lab.must(export)
    assert mode(out) == 0o666
    assert b"SECRET" not in (gzip.decompress if kind == "pprof" else bytes)(out.read_bytes())
    for before, after in (0o644, 0o644), (0o640, 0o600), (0o600, 0o600):
        out.chmod(before)
        lab.must(export)
        assert mode(out) == after


def test_captured_bytes_are_in_a_private_trace(lab):
    lab.must([*PERMISSIVE, *lab.preloaded(lab.program("ending"), "return", capture_io_size=8,
                                          min_wait_time=0)])
    assert "words" in lab.column(f"select {arg('data')} from slice where name = 'write'")
    assert mode(lab.trace) == 0o600


@pytest.mark.parametrize("recording_mode", [0o600, 0o666], ids=oct)
def test_another_user_cannot_join(lab, recording_mode):
    need_root()
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    (recording,) = lab.recordings()
    recording.chmod(recording_mode)
    lab.must([*AS_NOBODY, *lab.preloaded(lab.program("scale"), recording=recording,
                                         output=lab.work / "other.pftrace")])
    lab.finish(process)
    assert [process["name"] for process in lab.report()["processes"]] == ["ending"]


def test_giving_up_root_does_not_let_a_program_choose_the_output(lab):
    need_root()
    command = lab.preloaded(*AS_NOBODY, lab.program("ending"), "wait")
    process = lab.start_until_ready(command)
    (recording,) = lab.recordings()
    assert (recording.stat().st_uid, mode(recording)) == (NOBODY, 0o600)
    secret = lab.folder / "secret"
    secret.mkdir(mode=0o700)
    with open(recording, "r+b") as file:
        header = file.read(1 << 20)
        assert bytes(lab.trace) in header
        start = -1
        while (start := header.find(bytes(lab.trace), start + 1)) >= 0:
            os.pwrite(file.fileno(), bytes(secret / lab.trace.name) + b"\0", start)
    lab.finish(process)
    lab.await_trace()
    assert not os.listdir(secret)


@pytest.mark.parametrize("debug_mode, named", [(0o644, True), (0o600, False)])
def test_symbols_are_read_with_the_programs_rights(lab, debug_mode, named):
    need_root()
    need_commands("objcopy")
    program = lab.program("ending")
    lab.must(["objcopy", "--only-keep-debug", program, "bare.debug"])
    lab.must(["objcopy", "--strip-all", "--add-gnu-debuglink=bare.debug", program, "bare"])
    (lab.work / "bare").chmod(0o755)
    (lab.work / "bare.debug").chmod(debug_mode)
    lab.record(*AS_NOBODY, "./bare", "return")
    (caller,) = lab.column(f"select {arg('caller')} from slice where {arg('bytes')} = 20000")
    assert caller.startswith("leak_before_end (" if named else "bare+0x")
