"""No command replaces its input, mislabels its output, or sends binary data to a terminal."""
import os
import pty
import subprocess

import pytest

from harness.lab import ENVIRONMENT, PATIENCE_S


def assert_refused(outcome, words):
    assert (outcome.status, outcome.stdout) == (2, "")
    assert len(outcome.said) == 1 and words in outcome.said[0]


def test_export_keeps_the_trace_that_it_chose_by_default(lab):
    lab.trace = lab.work / "newest.pftrace"
    lab.record("true")
    before = lab.trace.read_bytes()
    assert_refused(lab.run([lab.command, "export", "--format=memory", "-o", lab.trace]),
                   "both an input and the output")
    assert lab.trace.read_bytes() == before


def test_recover_keeps_the_recording(lab):
    recording = lab.abandon(lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait")))
    assert_refused(lab.run([lab.command, "recover", recording, "-o", recording]),
                   "both an input and the output")
    lab.recover(recording)


@pytest.mark.parametrize("command", ["merge", "symbolize"])
def test_a_perfetto_trace_is_not_named_json(lab, command):
    lab.record("true")
    assert_refused(lab.run([lab.command, command, lab.trace, "-o", "out.json"]), "out.json")
    assert not os.listdir(lab.work)


@pytest.mark.parametrize("command", ["merge", "recover", "snapshot", "symbolize"])
def test_a_trace_is_kept_off_the_terminal(lab, command):
    ours, terminal = pty.openpty()
    with open(ours, "rb"), open(terminal, "wb") as stdout:
        done = subprocess.run([lab.command, command, "absent", "-o", "-"], cwd=lab.work,
                              env=ENVIRONMENT, stdout=stdout, stderr=subprocess.PIPE, text=True,
                              timeout=PATIENCE_S)
    assert done.returncode == 2 and "binary" in done.stderr
