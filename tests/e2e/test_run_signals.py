"""Under `libtrace run`, each signal goes where it would under LD_PRELOAD, and only once."""
import contextlib
import os
import select
import signal
import subprocess
import time
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGRTMAX, SIGRTMIN, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1

import pytest

from harness.lab import ENVIRONMENT, PATIENCE_S, PYTHON, Process, eventually
from harness.needs import need_commands, unshare

WAYS = ["preloaded", "launched"]


def state(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    return "Z"


def children(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


class Job:
    """The program `obedient`, as the leader of a group or a session, or in another's group."""

    def __init__(self, lab, way, place="leader", before=()):
        self.group = 0
        if place == "member":
            self.leader = subprocess.Popen(["sleep", "infinity"], cwd=lab.work,
                                           preexec_fn=os.setpgrp)
            self.group = self.leader.pid
        self.process = subprocess.Popen(
            list(map(str, [*before, *getattr(lab, way)(lab.program("obedient"))])), bufsize=0,
            cwd=lab.work, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=os.setsid if place == "session" else lambda: os.setpgid(0, self.group))
        self.pid = self.process.pid
        self.group = self.group or self.pid
        assert self.line() == "ready"

    def line(self):
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "it says nothing"
        return self.process.stdout.readline().decode().rstrip()

    def order(self, order):
        self.process.stdin.write(f"{order}\n".encode())
        return int(self.line().rsplit(": ")[1])

    def other_lines(self):
        """All that it says until it gets the last of all signals, which overtakes no other."""
        os.kill(self.pid, SIGRTMAX)
        return list(iter(self.line, f"got {SIGRTMAX}"))

    def await_stop(self):
        stop = eventually(lambda: os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG), "a stop")
        return stop.si_status


@pytest.mark.parametrize("place", ["session", "leader", "member"])
@pytest.mark.parametrize("way", WAYS)
def test_a_signal_arrives_once(lab, way, place):
    job = Job(lab, way, place)
    for number in [SIGTERM, signal.SIGINT, signal.SIGHUP, SIGUSR1, signal.SIGWINCH, SIGRTMIN] * 5:
        for send, target in (os.killpg, job.group), (os.kill, job.pid):
            send(target, number)
            assert job.other_lines() == [f"got {number}"]


@pytest.mark.parametrize("moves", [False, True])
def test_queued_signals_keep_their_count_and_value(lab, moves):
    job = Job(lab, "launched")
    assert not moves or job.order("group") == 0
    for _ in range(200):
        os.killpg(job.group, SIGRTMIN)
        os.kill(job.pid, SIGRTMIN)
    assert job.other_lines() == [f"got {SIGRTMIN}"] * 400
    lab.must(["kill", "--queue", 42, "--signal", int(SIGRTMIN), job.pid])
    assert job.other_lines() == [f"got {SIGRTMIN} with 42"]


@pytest.mark.parametrize("moves", [False, True])
def test_a_service_manager_signals_each_process_in_turn(lab, moves):
    job = Job(lab, "launched", "session")
    assert not moves or job.order("group") == 0
    lab.must(["kill", job.pid, *children(job.pid)])
    assert job.other_lines() == [f"got {SIGTERM}"]


def test_ps_shows_the_programs_arguments_only_for_the_program(lab):
    """So a password that it hides is hidden, and no pattern finds both it and `run`."""
    process = lab.start_until_ready(lab.launched(lab.program("obedient"), "-pSECRET"))
    lines = [Path(f"/proc/{pid}/cmdline").read_text().rstrip("\0")
             for pid in (process.pid, *children(process.pid))]
    assert lines == ["libtrace run", f"{lab.program('obedient')}\0-pSECRET",
                     "signal-witness", "signal-witness"]


@pytest.mark.parametrize("move", ["group", "session"])
@pytest.mark.parametrize("way", WAYS)
def test_a_leader_that_moves_still_gets_its_groups_signals(lab, way, move):
    job = Job(lab, way)
    job.order(move)
    child = job.order("child")
    os.kill(job.pid, SIGUSR1)
    assert job.other_lines() == [f"got {SIGUSR1}"]
    os.killpg(job.group, SIGTERM)
    assert {job.line(), job.line()} == {f"got {SIGTERM}", f"child got {SIGTERM}"}
    assert not job.other_lines()
    os.killpg(job.group, SIGKILL)
    eventually(lambda: state(child) == "Z", "the child's end")


@pytest.mark.parametrize("move", ["group", "session"])
@pytest.mark.parametrize("way", WAYS)
def test_a_member_that_moves_leaves_its_group_for_one_with_its_pid(lab, way, move):
    job = Job(lab, way, "member")
    assert job.order(move) == 0
    os.killpg(job.group, signal.SIGWINCH)
    assert not job.other_lines()
    eventually(lambda: os.getpgid(job.pid) == job.pid, "the new group")
    os.killpg(job.group, SIGKILL)
    os.killpg(job.pid, SIGTERM)
    assert job.other_lines() == [f"got {SIGTERM}"]


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_a_signal_to_its_own_group_does_not_reach_its_parent(lab, way, moves):
    job = Job(lab, way)
    assert not moves or job.order("group") == 0
    job.process.stdin.write(b"signal own group\n")
    assert [job.line(), job.line()] == [f"got {SIGUSR1}", "signal own group: 0"]
    assert not job.other_lines()  # This process would have died of it.


@pytest.mark.parametrize("script", [
    "kill -USR1 $PPID", "kill -USR1 $PPID; read line", "env kill -USR1 $PPID; read line",
    "( (kill -USR1 $PPID; read line) <&9 & ) 9<&0; read line"],
    ids=["and exits", "and stays", "by a command", "from a daemon"])
@pytest.mark.parametrize("way", WAYS)
def test_a_signal_to_the_parent_arrives(lab, way, script):
    parent = ("import signal, subprocess, sys\n"
              "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])\n"
              "server = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE)\n"
              "signal.sigwait([signal.SIGUSR1])\n"
              "server.communicate(b'1\\n2\\n')\n"
              "print(len(signal.sigpending()))")
    outcome = lab.must([PYTHON, "-c", parent, *getattr(lab, way)("sh", "-c", script)])
    assert outcome.stdout == "0\n"


@pytest.mark.parametrize("number", [SIGTSTP, SIGSTOP], ids=lambda number: number.name)
@pytest.mark.parametrize("target", ["pid", "group", "program"])
@pytest.mark.parametrize("moves", [False, True])
def test_both_stop_and_continue_together(lab, moves, target, number):
    job = Job(lab, "launched")
    assert not moves or job.order("group") == 0
    program, child = job.order("pid"), job.order("child")
    pid = {"pid": job.pid, "group": -job.group, "program": program}[target]
    for _ in range(2):
        os.kill(pid, number)
        assert job.await_stop() == number
        eventually(lambda: state(program) == "T", "the program to stop")
        eventually(lambda: (state(child) == "T") == (target == "group"), "the child")
        os.kill(pid, SIGCONT)
        assert not job.other_lines()
        eventually(lambda: state(child) != "T", "the child to continue")


@pytest.mark.parametrize("moves", [False, True])
def test_the_later_of_a_stop_and_a_continuation_wins(lab, moves):
    job = Job(lab, "launched")
    assert not moves or job.order("group") == 0
    program = job.order("pid")
    for delay_us in range(0, 400, 20):
        for first, second in (SIGCONT, SIGTSTP), (SIGTSTP, SIGCONT):
            os.killpg(job.group, first)
            time.sleep(delay_us / 1e6)
            os.killpg(job.group, second)
            if second == SIGTSTP:
                eventually(lambda: state(job.pid) == state(program) == "T", "both to stop")
        assert not job.other_lines()


def test_a_stopped_program_can_be_killed(lab):
    job = Job(lab, "launched")
    program = job.order("pid")
    os.kill(program, SIGTSTP)
    job.await_stop()
    os.kill(program, SIGKILL)
    assert job.process.wait(PATIENCE_S) == -SIGKILL and lab.trace.exists()


@pytest.mark.parametrize("moves", [False, True])
def test_killing_run_kills_only_the_program(lab, moves):
    job = Job(lab, "launched")
    assert not moves or job.order("group") == 0
    child, ours = job.order("child"), children(job.pid)
    job.process.kill()
    eventually(lambda: {state(pid) for pid in ours} == {"Z"}, "the program and the witnesses")
    os.kill(child, SIGUSR1)
    assert job.line() == f"child got {SIGUSR1}"
    eventually(lab.trace.exists, "the trace")


def test_run_outlives_its_witnesses(lab):
    job = Job(lab, "launched")
    for witness in children(job.pid)[1:]:
        Process(witness).kill()
    os.kill(job.pid, SIGTERM)
    assert job.other_lines() == [f"got {SIGTERM}"]
    job.process.stdin.write(b"quit\n")
    assert job.process.wait(PATIENCE_S) == 7


@pytest.mark.parametrize("way", WAYS)
def test_nohup_and_an_alarm_carry_over(lab, way):
    need_commands("nohup", "perl")
    job = Job(lab, way, before=["nohup"])
    os.kill(job.pid, signal.SIGHUP)
    assert not job.other_lines()
    alarmed = ["perl", "-e", "alarm 1; exec @ARGV", *getattr(lab, way)("sleep", "infinity")]
    assert lab.run(alarmed).status == -signal.SIGALRM


def test_the_program_starts_with_the_same_signals_and_descriptors(lab):
    start = [PYTHON, "-c", "import os, signal, sys\n"
             "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU, signal.SIGUSR2])\n"
             "signal.signal(signal.SIGCHLD, signal.SIG_IGN)\n"
             "os.dup2(0, 5); os.close(0); os.close(2); os.execvp(sys.argv[1], sys.argv[1:])"]
    for command in ["grep", "^Sig[BIC]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        preloaded, launched = (lab.must([*start, *getattr(lab, way)(*command)]) for way in WAYS)
        assert launched.stdout == preloaded.stdout != ""


def test_a_pipe_on_stderr_ends_when_the_program_closes_it(lab):
    job = Job(lab, "launched")
    job.order("close stderr")
    assert select.select([job.process.stderr], [], [], PATIENCE_S)[0]
    assert job.process.stderr.read() == b"" and job.process.poll() is None


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGPIPE, SIGKILL],
                         ids=lambda number: number.name)
@pytest.mark.parametrize("watcher_dies", [False, True])
def test_the_trace_is_there_when_run_dies_of_the_programs_signal(lab, watcher_dies, number):
    job = Job(lab, "launched")
    ours = children(job.pid)
    if watcher_dies:
        lab.watcher().kill()
    os.kill(ours[0], number)
    assert job.process.wait(PATIENCE_S) == -number
    assert lab.trace.exists() and not any(Path(f"/proc/{pid}").exists() for pid in ours)
    assert lab.report()["processes"][0]["end"] in ("signal", "abrupt")


def test_run_writes_the_trace_if_the_watcher_stands_still(lab):
    job = Job(lab, "launched")
    lab.watcher().send(SIGSTOP)
    os.kill(job.order("pid"), SIGKILL)
    assert job.process.wait(PATIENCE_S) == -SIGKILL
    assert lab.report()["processes"][0]["name"] == "obedient"


def test_as_pid_one(lab):
    script = "kill -USR1 $PPID; (sleep 0 &); sleep infinity & exit 3"
    start = unshare("--pid", "--fork", "--mount-proc")
    assert lab.run([*start, *lab.launched("sh", "-c", script)]).status == 3
    assert lab.trace.exists() and not lab.recordings()
