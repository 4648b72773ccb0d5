"""Runs workloads under tools, each time in a new folder."""
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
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
    "cpu": ["LIBTRACE_CPU=1"],
    "exact": ["LIBTRACE_EXACT=1", "LIBTRACE_LEAKS=off"],  # As heaptrack has no scan.
    "timeline": ["LIBTRACE_MIN_HEAP_SIZE=0", "LIBTRACE_LEAKS=off"],
    "scan": ["LIBTRACE_EXACT=1", "LIBTRACE_LEAKS=all"],
}
MEMRAY = ["-m", "memray", "run", "--native", "--quiet", "--output", "trace"]
HEAPTRACK_OUTPUT = re.compile(r"(?s).*starting application[^\n]*\n(.*)Heaptrack finished!.*")
# Only the root waits for the trace, so a traced shell can time the running program by itself. It
# moves to the program's cores once the watcher has started, which is then free to use another.
STOPWATCH = ["bash", "-c", """taskset -pc "$0" $$ >/dev/null; TIMEFORMAT='%3R %3U %3S'
             { time "$@" 2>&3; } 3>&2 2>stopwatch || exit"""]
CORES = sorted(os.sched_getaffinity(0))


@dataclass
class Timing:
    wall: float
    processor: float


@dataclass
class Finished:
    stdout: str
    stderr: str
    seconds: float
    processor_seconds: float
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
                        usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
    if process.returncode:
        sys.exit(f"bench: {' '.join(command)} failed:\n{finished.stderr}")
    return finished


def preload(library: Path, mode: str) -> list[str]:
    return [f"LD_PRELOAD={library}", "LIBTRACE_OUTPUT=trace", *SETTINGS[mode]]


def listed(cores: Sequence[int]) -> str:
    return ",".join(map(str, cores))


def pinned(cores: Sequence[int]) -> list[str]:
    return ["taskset", "-c", listed(cores)]


def time_once(build: Path, workload: Workload, tool: str, to_trace: bool) -> tuple[Timing, str]:
    """Returns the time, of the program alone or up to the finished trace, and the result.

    A peer is always timed to its end. A tool of any other name runs the program untraced."""
    command = ["env"] + [f"{name}={value}" for name, value in workload.environment.items()]
    command += preload(build / "libtrace.so", tool) if tool in SETTINGS else PEERS.get(tool, [])
    stopwatch = not to_trace and tool not in PEERS
    if stopwatch:
        command += [*STOPWATCH, listed(CORES[-workload.cores:])]
    program, *arguments = workload.command
    with scratch() as folder:
        finished = run([*command, program, *MEMRAY * (tool == "memray"), *arguments], folder)
        if (tool in SETTINGS or tool in PEERS) and not list(folder.glob("trace*")):
            sys.exit(f"bench: {tool} wrote no trace:\n{finished.stderr}")
        result = HEAPTRACK_OUTPUT.sub(r"\1", finished.stdout)
        if workload.result_file:
            result += (folder / workload.result_file).read_text()
        if not stopwatch:
            return Timing(finished.seconds, finished.processor_seconds), result
        wall, user, system = map(float, (folder / "stopwatch").read_text().split())
        return Timing(wall, user + system), result


def take_turns(turn: Callable[[str], Timing], tools: Sequence[str],
               rounds: int) -> dict[str, list[Timing]]:
    """Gives each tool a turn in each round, in rotating order, so that drift hits all alike."""
    timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
    for number in range(rounds):
        first = number % len(tools)
        for tool in [*tools[first:], *tools[:first]]:
            timings[tool].append(turn(tool))
    return timings


def time_rounds(build: Path, workload: Workload, tools: Sequence[str], rounds: int,
                to_trace: bool = False) -> dict[str, list[Timing]]:
    _, expected = time_once(build, workload, "untraced", to_trace)

    def turn(tool: str) -> Timing:
        timing, result = time_once(build, workload, tool, to_trace)
        if result != expected:
            sys.exit(f"bench: {tool} changed the result of {' '.join(workload.command)}")
        return timing

    return take_turns(turn, tools, rounds)
