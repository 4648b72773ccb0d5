"""Runs workloads under tools, each time in a new folder."""
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workloads import Workload

ENVIRONMENT = {**{name: value for name, value in os.environ.items()
                  if not name.startswith(("LIBTRACE_", "DEBUGINFOD_"))}, "LC_ALL": "C"}
PEERS = {
    "heaptrack": ["heaptrack", "--output", "trace"],
    "memray": list[str](),  # It goes between the interpreter and its script.
    "strace": ["strace", "-f", "-qq", "-o", "trace"],
    "uftrace": ["uftrace", "record", "--force", "--data=trace"],
    "valgrind": ["valgrind", "--leak-check=full", "--log-file=trace"],
}
SETTINGS: dict[str, list[str]] = {
    "default": [],
    "native": ["LIBTRACE_FRAMES=native"],
    "exact": ["LIBTRACE_MIN_HEAP_SIZE=0", "LIBTRACE_LEAKS=off"],  # As heaptrack has no scan.
    "scan": ["LIBTRACE_MIN_HEAP_SIZE=0", "LIBTRACE_LEAKS=all"],
}
MEMRAY = ["-m", "memray", "run", "--native", "--quiet", "--output", "trace"]
HEAPTRACK_OUTPUT = re.compile(r"(?s).*starting application[^\n]*\n(.*)Heaptrack finished!.*")
# Only the root waits for the trace, so a traced shell can time the running program by itself.
STOPWATCH = ["bash", "-c",
             'a=$EPOCHREALTIME; "$@" || exit; b=$EPOCHREALTIME; echo "$a $b" >stopwatch', "bash"]


@dataclass
class Finished:
    stdout: str
    stderr: str
    seconds: float
    peak_bytes: int


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        yield Path(name)


def run(command: Sequence[str], folder: Path) -> Finished:
    with open(folder / "stdout", "w+") as stdout, open(folder / "stderr", "w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env={**ENVIRONMENT, "TMPDIR": str(folder)},
                                   stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    finished = Finished((folder / "stdout").read_text(), (folder / "stderr").read_text(), seconds,
                        usage.ru_maxrss * 1024)
    if process.returncode:
        sys.exit(f"bench: {' '.join(command)} failed:\n{finished.stderr}")
    return finished


def preload(library: Path, mode: str) -> list[str]:
    return [f"LD_PRELOAD={library}", "LIBTRACE_OUTPUT=trace", *SETTINGS[mode]]


def time_once(build: Path, workload: Workload, tool: str, to_trace: bool) -> tuple[float, str]:
    """Returns the seconds, of the program alone or up to the finished trace, and the result.

    A peer is always timed to its end."""
    command = ["env"] + [f"{name}={value}" for name, value in workload.environment.items()]
    command += preload(build / "libtrace.so", tool) if tool in SETTINGS else PEERS.get(tool, [])
    stopwatch = not to_trace and tool not in PEERS
    if stopwatch:
        command += STOPWATCH
    program, *arguments = workload.command
    with scratch() as folder:
        finished = run([*command, program, *MEMRAY * (tool == "memray"), *arguments], folder)
        if tool != "untraced" and not list(folder.glob("trace*")):
            sys.exit(f"bench: {tool} wrote no trace:\n{finished.stderr}")
        result = HEAPTRACK_OUTPUT.sub(r"\1", finished.stdout)
        if workload.result_file:
            result += (folder / workload.result_file).read_text()
        if not stopwatch:
            return finished.seconds, result
        start, end = map(float, (folder / "stopwatch").read_text().split())
        return end - start, result


def time_rounds(build: Path, workload: Workload, tools: Sequence[str], rounds: int,
                to_trace: bool = False) -> dict[str, list[float]]:
    """Gives each tool a turn in each round, in rotating order, so that drift hits all alike."""
    _, expected = time_once(build, workload, "untraced", to_trace)
    seconds: dict[str, list[float]] = {tool: [] for tool in tools}
    for number in range(rounds):
        first = number % len(tools)
        for tool in [*tools[first:], *tools[:first]]:
            elapsed, result = time_once(build, workload, tool, to_trace)
            if result != expected:
                sys.exit(f"bench: {tool} changed the result of {' '.join(workload.command)}")
            seconds[tool].append(elapsed)
    return seconds
