"""However a program ends, its trace holds everything up to that moment."""
import os
import random
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest

from harness.lab import PATIENCE_S, PYTHON, eventually
from harness.needs import unshare
from harness.perfetto import arg

EXITS = {"exit": 3, "_exit": 4, "quick_exit": 5, "return": 0}
FATAL = {"abort": signal.SIGABRT, "fault": signal.SIGSEGV}


def recorded(lab, name):
    return lab.column(f"select distinct {arg(name)} from slice "
                      f"where category = 'thread' and {arg(name)} is not null")


def assert_whole(lab, leaked_bytes=20000):
    assert lab.leaks()["leak_before_end"] == leaked_bytes
    assert lab.files()[str(lab.work / "last")]["written_bytes"] == 5


def assert_killed(lab, outcome, number):
    """Unless a traced parent saw the signal, only new kernels tell it."""
    assert outcome.status == -number
    lab.await_trace()
    assert_whole(lab)
    assert not recorded(lab, "status")
    assert recorded(lab, "signal") == [str(int(number))] or outcome.lines_with("abrupt")


@pytest.mark.parametrize("how", EXITS)
def test_the_trace_is_complete_at_the_instant_of_exit(lab, how):
    process = lab.start(lab.preloaded(lab.program("ending"), how))
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    at_exit = lab.trace.read_bytes()
    assert lab.finish(process).status == EXITS[how]
    lab.await_trace()
    assert os.listdir(lab.output_dir) == [lab.trace.name]
    lab.trace.write_bytes(at_exit)
    assert_whole(lab)
    assert recorded(lab, "status") == [str(EXITS[how])]


@pytest.mark.parametrize("how", FATAL)
def test_a_crash(lab, how):
    assert_killed(lab, lab.run(lab.preloaded(lab.program("ending"), how)), FATAL[how])


@pytest.mark.parametrize("how", FATAL)
def test_a_traced_parent_tells_its_childs_signal(lab, how):
    lab.record("sh", "-c", f"{lab.program('ending')} {how}; true")
    assert_whole(lab)
    assert recorded(lab, "signal") == [str(int(FATAL[how]))]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL],
                         ids=lambda number: number.name)
def test_a_signal_to_the_whole_group_shows_where_the_program_was(lab, number):
    """This is how a terminal sends Ctrl-C, and how `timeout` kills."""
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    lab.await_sleep(process)
    os.killpg(process.pid, number)
    process.wait(PATIENCE_S)
    assert_killed(lab, lab.finish(process), number)
    ((call, caller),) = lab.sql(f"select name, {arg('caller')} from slice where dur = -1")
    assert call == "read" and caller.startswith("wait_for_input (")


def test_as_pid_one(lab):
    command = lab.preloaded(lab.program("ending"), "return")
    outcome = lab.must([*unshare("--pid", "--fork", "--mount-proc"), *command])
    assert outcome.lines_with(lab.trace.name) and not lab.recordings()
    assert_whole(lab)


def test_a_killed_pid_one_can_be_recovered(lab):
    command = lab.preloaded(lab.program("ending"), "fault")
    assert lab.run([*unshare("--pid", "--fork", "--mount-proc"), *command]).status != 0
    lab.recover(*lab.recordings())
    assert_whole(lab)


def test_a_subreaper_as_the_root_has_no_extra_child(lab):
    program = lab.program("ending")
    lab.must([program, "subreaper", *lab.preloaded(program, "return")])
    lab.await_trace()
    assert_whole(lab)


def test_a_daemon_does_not_delay_the_root_and_is_added_later(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "daemon"))
    assert process.wait(PATIENCE_S) == 0
    assert_whole(lab)
    assert process.stderr.read().startswith("libtrace:"), "the pipe must end before the daemon"
    lab.finish(process)
    lab.await_trace()
    assert_whole(lab, leaked_bytes=40000)


def test_the_program_outlives_its_watcher(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    lab.watcher().kill()
    assert lab.finish(process).status == 0
    if not lab.trace.exists():
        lab.recover(*lab.recordings())
    assert_whole(lab)


def test_a_stopped_watcher_does_not_hold_up_the_exit(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    watcher = lab.watcher()
    watcher.send(signal.SIGSTOP)
    process.stdin.close()
    assert process.wait(PATIENCE_S) == 0
    watcher.send(signal.SIGCONT)
    eventually(lab.trace.exists, "the trace")
    assert_whole(lab)


def test_recover_gives_what_the_watcher_gives(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("progress"), buffer_size="256K"))
    watcher = lab.watcher()
    watcher.send(signal.SIGSTOP)
    process.kill()
    process.wait(PATIENCE_S)
    copy = lab.work / "copy.recording"
    lab.must(["cp", "--sparse=always", *lab.recordings(), copy])
    watcher.send(signal.SIGCONT)
    lab.await_trace()

    def contents():
        report = lab.report()
        calls = lab.sql(f"""select name, {arg('caller')}, count(*), sum({arg('bytes')}) from slice
            where category in ('heap', 'io', 'lock') group by 1, 2""")
        files = {path: file["written_bytes"] for path, file in lab.files().items()}
        return report["processes"][0]["heap"], files, report["lost"], calls, lab.leaks()

    watchers = contents()
    shutil.move(lab.trace, lab.work)
    lab.recover(copy)
    assert contents() == watchers


THREADS, BLOCK_BYTES = 2, 100000
KILLS_PER_SEED = 30


def kill_at_random(lab, moments):
    """Half of the kills catch the watcher while it writes the trace."""
    process = lab.start_until_ready(lab.preloaded(lab.program("progress"), buffer_size="64K"))
    watcher = lab.watcher()
    time.sleep(moments.uniform(0, 0.01))
    if moments.random() < 0.5:
        process.kill()
        time.sleep(moments.uniform(0, 0.03))
    watcher.kill()
    process.kill()
    lab.finish(process)


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_lost_when_both_are_killed(lab, seed):
    moments = random.Random(seed)
    for _ in range(KILLS_PER_SEED):
        kill_at_random(lab, moments)
        for recording in lab.recordings():
            lab.recover(recording)
            recording.unlink(missing_ok=True)
        rounds = sum(struct.unpack(f"{THREADS}Q", (lab.work / "progress").read_bytes()))
        possible = range(rounds, rounds + THREADS + 1)
        report = lab.report()
        writes = sum(file["writes"] for file in report["files"] if file["path"] == "/dev/null")
        assert writes in possible
        heap = report["processes"][0]["heap"]
        assert heap["allocated_bytes"] // BLOCK_BYTES in possible
        assert heap["leaked_bytes"] // BLOCK_BYTES <= THREADS
        last = lab.trace.rename(lab.work / "last.pftrace")
    lab.perfetto.query(last)


def test_a_signal_while_the_root_awaits_its_trace_does_not_change_its_status(lab):
    script = ("import sys, threading\n"
              "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
              "print('ready', flush=True); sys.stdin.read(); sys.exit(3)")
    process = lab.start_until_ready(lab.preloaded(PYTHON, "-c", script))
    watcher = lab.watcher()
    watcher.send(signal.SIGSTOP)
    process.stdin.close()
    threads = list(Path(f"/proc/{process.pid}/task").glob("*/status"))
    eventually(lambda: all("SigBlk:\tffff" in status.read_text() for status in threads),
               "the root to wait for its trace")
    process.terminate()
    watcher.send(signal.SIGCONT)
    assert process.wait(PATIENCE_S) == 3
    lab.await_trace()
    assert recorded(lab, "status") == ["3"]


def test_the_watcher_holds_the_root_by_a_pidfd(lab):
    """Nothing else tells how a root ended once its parent has reaped it."""
    process = lab.start_until_ready(lab.preloaded(lab.program("ending"), "wait"))
    assert f"Pid:\t{process.pid}\n" in (lab.watcher().proc / "fdinfo" / "4").read_text()


def test_sigpipe_does_not_overtake_a_signal_that_waits_for_our_handler(lab):
    script = ("import subprocess\n"
              "for terminates in [True] * 10 + [False]:\n"
              "    child = subprocess.Popen(['yes'], stdout=subprocess.PIPE)\n"
              "    child.stdout.read(1)\n"
              "    if terminates: child.terminate()\n"
              "    child.stdout.close()\n"
              "    print(-child.wait())")
    outcome = lab.must(lab.preloaded(PYTHON, "-c", script, leaks="all"))
    assert list(map(int, outcome.stdout.split())) == [signal.SIGTERM] * 10 + [signal.SIGPIPE]
