"""Runs workloads under tools, each time in a new folder."""
import contextlib
import ctypes
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workloads import Workload

# One workload is a make, which must not take the flags of the make that runs the benchmark.
ENVIRONMENT = {**{name: value for name, value in os.environ.items()
                  if not name.startswith(("LIBTRACE_", "DEBUGINFOD_", "MAKE", "MFLAGS"))},
               "LC_ALL": "C"}
JEMALLOC = "LD_PRELOAD=libjemalloc.so.2"
# Like the `--exact` beside it, it runs without its scan. Only a verbose one always leaves a log.
SANITIZER = ["LD_PRELOAD=liblsan.so.0",
             "LSAN_OPTIONS=leak_check_at_exit=0:verbosity=1:log_path=trace:fast_unwind_on_malloc="]
PEERS = {
    "heaptrack": ["prlimit", f"--as={8 << 30}", "heaptrack", "--output", "trace"],
    "jemalloc-profiler": [JEMALLOC, "MALLOC_CONF=prof:true,lg_prof_sample:15,"  # 32 KB, as ours
                          "prof_final:true,prof_prefix:trace"],
    "lsan": [SANITIZER[0], SANITIZER[1] + "1"],
    "lsan-whole": [SANITIZER[0], SANITIZER[1] + "0"],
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
CORES = sorted(os.sched_getaffinity(0))
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Timing:
    wall: float
    processor: float
    # With what starts the program, its watcher, and the watcher's jobs. Only slices measure it.
    all_processor: float = 0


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


def adopt_watchers() -> None:
    """A watcher has no parent to count its time. From now on, each becomes our child."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> set[int]:
    return set(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))


def reaped_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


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


def preload(library: Path, mode: str, allocator: str = "") -> list[str]:
    return [f"LD_PRELOAD={library} {allocator}".rstrip(), "LIBTRACE_OUTPUT=trace", *SETTINGS[mode]]


def listed(cores: Sequence[int]) -> str:
    return ",".join(map(str, cores))


@dataclass
class Job:
    """A workload under a tool. A name that is no mode, peer or "jemalloc" leaves it as it is."""
    build: Path
    workload: Workload
    tool: str = "untraced"
    cores: Sequence[int] = ()

    def command(self, *wrapper: str) -> list[str]:
        settings = [f"{name}={value}" for name, value in self.workload.environment.items()]
        allocator = self.workload.allocator
        settings += [f"LD_PRELOAD={allocator}"] * bool(allocator)
        tool = (preload(self.build / "libtrace.so", self.tool, allocator) if self.tool in SETTINGS
                else [JEMALLOC] if self.tool == "jemalloc" else PEERS.get(self.tool, []))
        program, *arguments = self.workload.command
        return ["env", *settings, *tool, *wrapper, program, *MEMRAY * (self.tool == "memray"),
                *arguments]

    def result(self, folder: Path) -> str:
        if self.tool in {**SETTINGS, **PEERS} and not list(folder.glob("trace*")):
            sys.exit(f"bench: {self.tool} wrote no trace:\n{(folder / 'stderr').read_text()}")
        result = HEAPTRACK_OUTPUT.sub(r"\1", (folder / "stdout").read_text())
        result_file = self.workload.result_file
        return result + (folder / result_file).read_text() if result_file else result

    def check(self, result: str, expected: str) -> None:
        if result != expected:
            sys.exit(f"bench: {self.tool} changed the result of {' '.join(self.workload.command)}")


def succeeds(job: Job) -> bool:
    with scratch() as folder:
        return not subprocess.run(job.command(), cwd=folder, capture_output=True,
                                  env={**ENVIRONMENT, "TMPDIR": str(folder)}).returncode


def time_whole(job: Job) -> tuple[Timing, str]:
    """Returns the time up to the finished trace, and the result."""
    with scratch() as folder:
        finished = run(job.command(), folder)
        return Timing(finished.seconds, finished.processor_seconds), job.result(folder)


def one_after_another(jobs: Sequence[Job], rounds: int) -> list[list[Timing]]:
    """Gives each job a whole run in each round, in rotating order, so that drift hits all alike."""
    _, expected = time_whole(Job(jobs[0].build, jobs[0].workload))
    timings: list[list[Timing]] = [[] for _ in jobs]
    for number in range(rounds):
        for turn in range(len(jobs)):
            place = (number + turn) % len(jobs)
            timing, result = time_whole(jobs[place])
            jobs[place].check(result, expected)
            timings[place].append(timing)
    return timings
