"""At a terminal, a shell's user cannot tell `libtrace run` from LD_PRELOAD."""
import fcntl
import os
import re
import select
import shlex
import signal
import subprocess
import termios

import pytest

from harness.lab import ENVIRONMENT, PATIENCE_S, eventually
from harness.needs import need_commands

INTERRUPT, SUSPEND = "\x03", "\x1a"
SHELLS = {"bash": ["bash", "--norc", "--noediting", "+o", "history", "-i"], "dash": ["dash", "-i"]}
PROMPT = "prompt> "


class Terminal:
    """Runs a command as a session's leader, on a terminal that does not echo."""

    def __init__(self, lab, command):
        self.keyboard, screen = os.openpty()
        modes = termios.tcgetattr(screen)
        modes[3] = modes[3] & ~termios.ECHO | termios.NOFLSH
        termios.tcsetattr(screen, termios.TCSANOW, modes)
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=screen, stdout=screen, stderr=screen, cwd=lab.work,
            env={**ENVIRONMENT, "PS1": PROMPT, "TERM": "dumb", "ENV": "", "LESS": ""},
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(screen)
        lab.started.append(self.process)
        self.unread = ""

    def expect(self, pattern):
        """Returns all that came before it."""
        while not (found := re.search(pattern, self.unread)):
            assert select.select([self.keyboard], [], [], PATIENCE_S / 4)[0], self.unread
            self.unread += os.read(self.keyboard, 4096).decode(errors="replace")
        before, self.unread = self.unread[:found.start()], self.unread[found.end():]
        return before

    def type(self, keys, answer=""):
        os.write(self.keyboard, keys.encode())
        return self.expect(answer)

    def await_rest(self):
        command = ["ps", "-o", "state=", "--sid", str(self.process.pid)]
        eventually(lambda: not set(subprocess.check_output(command)) & set(b"RD"), "all to sleep")

    def suspend(self, prompt=PROMPT):
        self.await_rest()  # less misses a Ctrl-Z that comes just before it reads.
        assert "Stopped" in self.type(SUSPEND, prompt)
        self.await_rest()  # A reader that has yet to stop could take the shell's next line.

    def status(self):
        self.expect(PROMPT)
        self.type("echo status=$?.\n", "status=")  # A summary may come at any moment.
        status = int(self.expect(r"\."))
        self.expect(PROMPT)
        return status


@pytest.fixture(params=SHELLS)
def shell(request, lab):
    need_commands(request.param, "ps")
    terminal = Terminal(lab, SHELLS[request.param])
    terminal.expect(PROMPT)
    yield terminal
    os.close(terminal.keyboard)


@pytest.fixture(params=["preloaded", "launched"])
def traced(request, lab):
    """The words that trace a command. `./obedient` is at hand."""
    (lab.work / "obedient").symlink_to(lab.program("obedient"))
    return shlex.join(map(str, getattr(lab, request.param)()))


@pytest.mark.parametrize("line", [
    "{} ./obedient", "{} timeout 600 ./obedient", "{} ./obedient | cat",
    "{} timeout 600 ./obedient | cat", "sh -c '{} ./obedient; exit $?'",
    "{} make -sf /dev/null --eval 'all:; ./obedient'"])
def test_reading_and_suspending(shell, traced, line):
    need_commands("make")
    shell.type(line.format(traced) + "\n", "ready")
    for _ in range(3):
        shell.type("foreground\n", "foreground: 1")
        shell.suspend()
        shell.type("fg\n", "obedient")
    shell.type("quit\n")
    assert shell.status() == (0 if "| cat" in line else 2 if "make" in line else 7)


@pytest.mark.parametrize("move, answer", [("leads", 1), ("group", 0), ("session", -1)])
def test_a_program_that_moves_keeps_the_terminal(shell, traced, move, answer):
    shell.type(f"{traced} ./obedient\n", "ready")
    shell.type(f"{move}\n", f"{move}: {answer}")
    for _ in range(5):
        shell.type(INTERRUPT, "got 2")
        assert "got" not in shell.type("foreground\n", "foreground: 1")
    shell.suspend()
    shell.type("fg\nforeground\n", "foreground: 1")


@pytest.mark.parametrize("rest", ["", "| sleep 600"])
def test_an_interrupt_ends_the_whole_job(lab, shell, traced, rest):
    shell.type(f"{traced} timeout 600 sh -c 'read a; echo $a$a >&2; exec sleep 600' {rest}\n")
    shell.type("go\n", "gogo")
    shell.type(INTERRUPT)
    assert shell.status() == 130
    lab.await_trace()


@pytest.mark.parametrize("wrapper", ["", "timeout 600"])
def test_a_job_that_starts_in_the_background(lab, shell, traced, wrapper):
    shell.type(f"{traced} {wrapper} sh -c 'echo up; until [ -e go ]; do sleep 0.01; done; "
               "exec ./obedient' &\n", "up")
    shell.type("fg\n")
    eventually(lambda: os.tcgetpgrp(shell.keyboard) != shell.process.pid, "fg")
    (lab.work / "go").touch()
    shell.expect("ready")
    shell.type("foreground\n", "foreground: 1")


def test_a_background_job_that_reads_is_stopped(shell, traced):
    shell.type(f"{traced} ./obedient\n", "ready")
    shell.suspend()
    shell.type("bg\n", PROMPT)
    eventually(lambda: "Stopped" in shell.type("jobs\n", PROMPT), "the job to stop")
    shell.type("fg\nforeground\n", "foreground: 1")


@pytest.mark.parametrize("line", [
    "{} less numbers", "{} cat numbers | less", "{} timeout 600 cat numbers | less"])
def test_a_pager(lab, shell, traced, line):
    need_commands("less")
    (lab.work / "numbers").write_text("".join(f"line {i}.\n" for i in range(50000)))
    shell.type(line.format(traced).replace("less", "less -d") + "\n", "line 20\\.")
    shell.type(" ", "line 40\\.")
    shell.suspend()
    shell.type("fg\n", "line 40\\.")
    shell.type("q")
    assert shell.status() == 0


def test_an_interactive_shell_as_the_program(shell, traced):
    shell.type(f"PS1='inner> ' {traced} {' '.join(SHELLS['bash'])}\n", "inner> ")
    shell.type("./obedient\n", "ready")
    shell.suspend("inner> ")
    shell.type("suspend\n", PROMPT)
    shell.type("fg\n", "inner> ")
    shell.type("fg\nquit\n", "inner> ")
    shell.type("exit 5\n")
    assert shell.status() == 5


def test_setsid_forks_and_returns(shell, traced):
    shell.type(f"{traced} setsid sleep 600\n")
    assert shell.status() == 0


def test_as_the_sessions_leader(lab, traced):
    """As under `ssh -t` or `docker run -it`: nobody could continue it, so Ctrl-Z does nothing."""
    terminal = Terminal(lab, shlex.split(f"{traced} ./obedient"))
    terminal.expect("ready")
    terminal.type(INTERRUPT, "got 2")
    terminal.type(f"{SUSPEND}foreground\n", "foreground: 1")
    os.close(terminal.keyboard)
    terminal.process.wait(PATIENCE_S)
    lab.await_trace()


def test_a_hang_up_ends_the_job(lab, traced):
    terminal = Terminal(lab, shlex.split(f"{traced} sh -c 'echo up; sleep 600; :'"))
    terminal.expect("up")
    os.close(terminal.keyboard)
    assert terminal.process.wait(PATIENCE_S) == -signal.SIGHUP
    lab.await_trace()
