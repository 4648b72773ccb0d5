"""A private place in which a test runs programs, traced or not, and examines the outcome."""
import contextlib
import dataclasses
import json
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness.perfetto import LEAKS

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build"))
WORKLOADS = ROOT / "tests" / "workloads"
PYTHON = "/usr/bin/python3"
PREFIX = "libtrace:"

# Only ever reached by a hang: no test depends on how fast the machine is.
PATIENCE_S = 120
SANITIZER_STATUS = 70
# Inherited from perf or a package build, these would send `make install` into the real system.
INSTALL_VARIABLES = "DESTDIR", "PREFIX", "BINDIR", "LIBDIR", "INCLUDEDIR", "DATADIR", "MANDIR"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name not in INSTALL_VARIABLES
       and not name.startswith(("LIBTRACE_", "MAKE", "MFLAGS", "GIT_", "DEBUGINFOD_"))},
    "LC_ALL": "C",
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:hard_rss_limit_mb=3000",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
}


@contextlib.contextmanager
def public_folder():
    """Unlike pytest's folders, this one can be reached by a program that gave up root."""
    with tempfile.TemporaryDirectory(prefix="e2e-") as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


def eventually(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_S / 4
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)
    return value


def blocked_threads(pid):
    """Returns each thread's call and its counts of switches; or None, if one will go on by itself.

    That includes one that waits for a futex with a time limit, as the library does for its watcher.
    """
    futex, *sleeps = {"x86_64": ("202", "35", "230"),
                      "aarch64": ("98", "101", "115")}[os.uname().machine]
    threads = []
    for task in sorted(Path(f"/proc/{pid}/task").iterdir()):
        try:
            call, status = (task / "syscall").read_text().split(), (task / "status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return None
        if "S (sleeping)" not in status or call[0] in ("running", "-1", *sleeps) or (
                call[0] == futex and call[4] != "0x0"):
            return None
        threads.append((call, re.findall(r"ctxt_switches:\s*(\d+)", status)))
    return threads


@dataclasses.dataclass
class Outcome:
    status: int  # Negative for a signal.
    stdout: str
    stderr: str

    @property
    def said(self):
        """What libtrace printed."""
        return [line for line in self.stderr.splitlines() if line.startswith(PREFIX)]

    @property
    def own(self):
        """All that the program itself did."""
        errors = [line for line in self.stderr.splitlines() if not line.startswith(PREFIX)]
        return self.status, self.stdout, errors

    def lines_with(self, text):
        return [line for line in self.said if text.lower() in line.lower()]


class Process:
    """Held by a pidfd, so that a signal can never reach a later owner of the pid."""

    def __init__(self, pid):
        self.proc, self.pidfd = Path(f"/proc/{pid}"), os.pidfd_open(pid)

    def __del__(self):
        if hasattr(self, "pidfd"):
            os.close(self.pidfd)

    def send(self, number):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.pidfd, number)

    def has_open(self, path):
        with contextlib.suppress(FileNotFoundError):
            return (str(path) in map(os.readlink, (self.proc / "fd").iterdir())
                    or str(path) in (self.proc / "maps").read_text())
        return False

    def await_open(self, path):
        eventually(lambda: self.has_open(path), f"the watcher to open {path}")

    def kill(self):
        self.send(signal.SIGKILL)
        assert select.select([self.pidfd], [], [], PATIENCE_S)[0]


class Lab:
    """Settings are given as keywords: min_heap_size=0 means LIBTRACE_MIN_HEAP_SIZE=0."""

    def __init__(self, folder, product, perfetto):
        self.folder, self.perfetto = folder, perfetto
        self.library, self.command = product / "libtrace.so", product / "libtrace"
        self.work, self.recording_dir, self.output_dir = map(
            self.new_folder, ("work", "recordings", "output"))
        self.trace = self.output_dir / "trace.pftrace"
        self.started = []
        self.environment = dict(ENVIRONMENT)
        if (product / "cc").exists():
            self.environment["PATH"] = f"{product}:{ENVIRONMENT['PATH']}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        for process in self.watchers() + self.strays():
            process.kill()

    def new_folder(self, name):
        path = self.folder / name
        path.mkdir()
        path.chmod(0o1777)
        return path

    def program(self, name):
        """Returns a copy of one of tests/e2e/programs, which any user can run."""
        path = self.folder / name
        if not path.exists():
            shutil.copy(BUILD / "tests" / "e2e" / "programs" / name, path)
        return path

    def compile(self, source, *flags):
        compiler = "c++" if source.suffix == ".cc" else "cc"
        self.must([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}", source, *flags])

    # ---- Running ----

    def settings(self, **settings):
        """Returns environment entries. None leaves a setting unset."""
        settings = {"output": self.trace, "recording_dir": self.recording_dir, **settings}
        return [f"LIBTRACE_{name.upper()}={value}"
                for name, value in settings.items() if value is not None]

    def preloaded(self, *command, preload=None, **settings):
        """Returns a command line in which the command is the root."""
        return ["env", f"LD_PRELOAD={preload or self.library}", *self.settings(**settings),
                *command]

    def launched(self, *arguments):
        """Returns a command line for `libtrace run`."""
        return ["env", *self.settings(), self.command, "run", *arguments]

    def start(self, command, stdin=subprocess.PIPE):
        process = subprocess.Popen(
            list(map(str, command)), cwd=self.work, env=self.environment, start_new_session=True,
            stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            errors="backslashreplace")
        self.started.append(process)
        return process

    def start_until_ready(self, command):
        """Starts a program, and returns when it has printed its first line, `ready`."""
        process = self.start(command)
        assert select.select([process.stdout], [], [], PATIENCE_S)[0], "it printed nothing"
        assert process.stdout.readline() == "ready\n"
        return process

    @staticmethod
    def await_sleep(process):
        stat = Path(f"/proc/{process.pid}/stat")
        eventually(lambda: ") S " in stat.read_text(), "the program to block")

    @staticmethod
    def await_hang(process):
        """Returns once every thread is blocked, and none has run between two looks."""
        def has_hung():
            threads = blocked_threads(process.pid)
            return threads and threads == blocked_threads(process.pid)
        eventually(has_hung, "the program to hang")

    def finish(self, process, patience_s=PATIENCE_S):
        """Closes the process's input, and waits until it has ended and its pipes are closed."""
        stdout, stderr = process.communicate(timeout=patience_s)
        return Outcome(process.returncode, stdout, stderr)

    def run(self, command):
        return self.finish(self.start(command, stdin=subprocess.DEVNULL))

    def must(self, command):
        outcome = self.run(command)
        assert outcome.status == 0, outcome
        return outcome

    def record(self, *command, **settings):
        """Traces a command that succeeds, up to its final trace."""
        outcome = self.must(self.preloaded(*command, **settings))
        self.await_trace()
        return outcome

    def sanitized(self, *arguments):
        return self.run([BUILD / "sanitized" / "libtrace", *arguments])

    # ---- Recordings and watchers ----

    def recordings(self):
        return sorted(self.recording_dir.glob("libtrace-*.recording"))

    def watchers(self):
        """Returns the watchers of this lab's recordings, and no others."""
        found, ours = [], bytes(self.folder) + b"/"
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
                words = file.read().split(b"\0")
                if words[1:2] == [b"watch"] and words[2].startswith(ours):
                    found.append(Process(int(pid)))
        return found

    def strays(self):
        """Returns the live processes that work in this lab's folder."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/cwd").startswith(f"{self.folder}/"):
                    found.append(Process(int(pid)))
        return found

    def watcher(self):
        return eventually(self.watchers, "the watcher")[0]

    def await_trace(self):
        """The trace is final once the recording has been removed."""
        eventually(lambda: not self.recordings(), "the recording's removal")
        assert self.trace.exists()

    def abandon(self, process):
        """Kills the watcher and then the program, and returns the recording that they leave."""
        self.watcher().kill()
        process.kill()
        self.finish(process)
        (recording,) = self.recordings()
        return recording

    def recover(self, recording):
        return self.must([self.command, "recover", recording, "-o", self.trace])

    # ---- Reading the trace ----

    def report(self, trace=None):
        return json.loads(self.must([self.command, "report", "--json", trace or self.trace]).stdout)

    def files(self, trace=None):
        return {file["path"]: file for file in self.report(trace)["files"]}

    def sql(self, statement):
        return self.perfetto.query(self.trace, statement)[0]

    def column(self, statement):
        return [row[0] for row in self.sql(statement)]

    def leaks(self):
        """Returns the bytes never freed, by function."""
        return {function: int(size) for function, size, _ in self.sql(LEAKS)}
