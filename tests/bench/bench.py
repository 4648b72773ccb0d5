"""Measures what tracing costs. Prints the tables of docs/performance.md, and then our targets."""
import argparse
import fnmatch
import json
import re
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from figures import (Rounds, Row, Target, all_processor_ratios, print_heading, print_row, ratios,
                     seconds, spread)
from measure import Job, one_after_another, preload, run, scratch, succeeds, time_whole
from server import time_redis
from slices import side_by_side
from workloads import ABOUT, Workload, beside_memray, workload

MB = 1 << 20
LONG_RUN_S = 2.0
# strace and uftrace need minutes and gigabytes for the full number of calls.
CALL_TRACER_SCALE = 0.1
WHOLE_STACKS_SCALE = 0.25  # LeakSanitizer's
THREADS = 100
REDIS_REQUESTS = 40000
NOT_RUN = "not run"

TARGETS = {
    "noise": Target(1.03),
    "churn": Target(1.16, 1.12), "churn, --exact": Target(2.3),
    "churn-threads": Target(1.16, 1.12), "churn-threads, --exact": Target(2.3),
    "python": Target(1.12), "python, --exact": Target(1.6),
    "sqlite3": Target(1.06), "sqlite3, --exact": Target(1.15),
    "g++": Target(1.08), "g++, --exact": Target(1.2),
    "script": Target(1.6, 1.4), "build": Target(1.22, 1.15),
    "spawn": Target(1.42, 1.3), "forks": Target(1.85, 1.45),
    "smallio": Target(1.27, 1.2),
    "locks": Target(1.2), "locks-single": Target(1.25), "locks-contended": Target(1.1),
    "messages": Target(1.15),  # 1.1 for its calls, and 5% more for the path's stamps
    "mappings": Target(1.4), "mappings-few": Target(1.4), "churn-jemalloc": Target(1.3),
    "redis": Target(1.05), "python-frames": Target(1.03), "cpu": Target(1.03),
    "finish-churn": Target(3.5, at_least=True), "finish-python": Target(3.5, at_least=True),
    "finish-sqlite3": Target(2, at_least=True), "finish-g++": Target(1.4, at_least=True),
    "finish-ls": Target(4, at_least=True), "scan": Target(20, at_least=True),
    "memray-pymalloc": Target(1, at_least=True), "memray-malloc": Target(1, at_least=True),
    "stack, times faster than libunwind": Target(3, at_least=True),
    "zone, ns": Target(35), "zone, untraced, ns": Target(2),
    "convert, s": Target(1), "convert, MB": Target(256),
    "memory, MB": Target(5), "memory, KB for each thread": Target(100),
}


@dataclass
class Bench:
    build: Path
    rounds: int
    peer_rounds: int
    scale: float
    peers: bool
    verdicts: list[Row] = field(default_factory=list)

    def workload(self, name: str, scale: float = 1.0) -> Workload:
        return workload(name, self.build, scale * self.scale)

    def running(self, work: Workload, tools: Sequence[str], rounds: int = 0) -> Rounds:
        jobs = [Job(self.build, work, tool) for tool in tools]
        return dict(zip(tools, side_by_side(jobs, rounds or self.rounds)))

    def whole(self, work: Workload, tools: Sequence[str]) -> Rounds:
        jobs = [Job(self.build, work, tool) for tool in tools]
        return dict(zip(tools, one_after_another(jobs, self.peer_rounds)))

    def has(self, peer: str) -> bool:
        return self.peers and shutil.which(peer) is not None

    def judge(self, name: str, values: Sequence[float], digits: int = 2, unit: str = "") -> str:
        """Holds a figure against its target, and returns its cell."""
        self.verdicts.append([name, *TARGETS[name].cells(values)])
        return spread(values, digits, unit)

    def slowdown(self, name: str, rounds: Rounds, tool: str = "default",
                 base: str = "untraced") -> Row:
        return [f"{seconds(rounds, base):.2f}", self.judge(name, ratios(rounds, tool, base)),
                spread(all_processor_ratios(rounds, tool, base))]

    def peers_slowdown(self, work: Workload, peer: str) -> str:
        return f"{statistics.median(ratios(self.whole(work, ['untraced', peer]), peer)):.1f}"


# ---- Slowdown of the running program ----

def heap_slowdown(bench: Bench, name: str) -> Iterator[Row]:
    work = bench.workload(name)
    # Apart, or the default's watcher would go on looking during the turns of the slower modes.
    usual = bench.running(work, ["untraced", "default"])
    rounds = bench.running(work, ["untraced", "exact", "timeline"])
    yield [f"`{name}`: {ABOUT[name]}", *bench.slowdown(name, usual),
           bench.judge(f"{name}, --exact", ratios(rounds, "exact")),
           spread(ratios(rounds, "timeline"))]


def heap_peers(bench: Bench, row_name: str) -> Iterator[Row]:
    name = row_name.removeprefix("peers-")
    if not bench.peers:
        yield [f"`{name}`", *[NOT_RUN] * 4]
        return
    work, smaller = bench.workload(name), bench.workload(name, WHOLE_STACKS_SCALE)
    rounds = bench.running(work, ["jemalloc", "jemalloc-profiler"], bench.peer_rounds)
    sanitizer = ["crashes"] * 2
    if succeeds(Job(bench.build, smaller, "lsan")):
        sanitizer = [
            spread(ratios(bench.running(work, ["untraced", "lsan"], bench.peer_rounds), "lsan")),
            bench.peers_slowdown(smaller, "lsan-whole")]
    yield [f"`{name}`", spread(ratios(rounds, "jemalloc-profiler", "jemalloc")), *sanitizer,
           bench.peers_slowdown(work, "heaptrack") if bench.has("heaptrack") else NOT_RUN]


def slowdown(peers: Sequence[str], bench: Bench, name: str) -> Iterator[Row]:
    rounds = bench.running(bench.workload(name), ["untraced", "default"])
    smaller = bench.workload(name, CALL_TRACER_SCALE)
    yield [f"`{name}`: {ABOUT[name]}", *bench.slowdown(name, rounds),
           ", ".join(f"{peer} {bench.peers_slowdown(smaller, peer)}"
                     for peer in filter(bench.has, peers))]


def redis(bench: Bench, name: str) -> Iterator[Row]:
    rounds = time_redis(bench.build, round(REDIS_REQUESTS * bench.scale), ["untraced", "default"],
                        bench.rounds)
    yield ["`redis`: 50 clients over a Unix socket", *bench.slowdown(name, rounds), ""]


def difference(label: str, work: str, tools: tuple[str, str], bench: Bench,
               name: str) -> Iterator[Row]:
    base, tool = tools
    yield [label, *bench.slowdown(name, bench.running(bench.workload(work), tools), tool, base)]


# ---- Time to the finished trace ----

def times_faster(bench: Bench, name: str, work: Workload, mode: str, peer: str) -> str:
    return bench.judge(name, ratios(bench.whole(work, [mode, peer]), peer, mode))


def against_heaptrack(mode: str, bench: Bench, row_name: str) -> Iterator[Row]:
    name, cell = row_name.removeprefix("finish-"), NOT_RUN
    if bench.has("heaptrack"):
        untraced, _ = time_whole(Job(bench.build, workload(name, bench.build, 1)))
        cell = times_faster(bench, row_name, bench.workload(name, LONG_RUN_S / untraced.wall), mode,
                            "heaptrack")
    yield [f"`{name}`{', `--exact`' * (mode == 'exact')}", "heaptrack", cell]


def against_valgrind(bench: Bench, name: str) -> Iterator[Row]:
    yield ["`python`, `--exact --leaks all`", "valgrind",
           times_faster(bench, name, bench.workload("python"), "scan", "valgrind")
           if bench.has("valgrind") else NOT_RUN]


def against_memray(bench: Bench, name: str) -> Iterator[Row]:
    allocator = name.removeprefix("memray-")
    yield [f"Python 3.12 with {allocator}", "`memray --native`",
           times_faster(bench, name, beside_memray(allocator, bench.scale), "default", "memray")
           if bench.has("micromamba") else NOT_RUN]


# ---- Other costs ----

def one_stack(bench: Bench, _: str) -> Iterator[Row]:
    library = bench.build / "tests" / "bench" / "unwind_bench.so"
    costs: dict[str, list[float]] = {"fast": [], "libunwind": []}
    for _round in range(bench.rounds):
        with scratch() as folder:
            said = run(["env", f"LD_PRELOAD={library}", *bench.workload("churn").command], folder)
        for method, ns in re.findall(r"(fast|libunwind) ([\d.]+) ns", said.stderr):
            costs[method].append(float(ns))
    bench.judge("stack, times faster than libunwind",
                [b / a for a, b in zip(costs["fast"], costs["libunwind"])])
    ours, theirs = (statistics.median(ns) for ns in costs.values())
    yield ["One stack on `churn`", f"{ours:.0f} ns; libunwind takes {theirs:.0f} ns"]


def one_zone(bench: Bench, _: str) -> Iterator[Row]:
    program = [str(bench.build / "tests" / "workloads" / "zones"), str(bench.scale)]

    def cost(name: str, settings: list[str]) -> str:
        with scratch() as folder:
            return bench.judge(name, [float(run(["env", *settings, *program], folder).stdout)
                                      for _round in range(bench.rounds)], 1, "ns")

    traced = cost("zone, ns", preload(bench.build / "libtrace.so", "default"))
    yield ["One zone", f"{traced}; untraced, {cost('zone, untraced, ns', [])}"]


def conversion(bench: Bench, _: str) -> Iterator[Row]:
    command = str(bench.build / "libtrace")
    runs = []
    for _round in range(bench.rounds):
        with scratch() as folder:
            # A library without the command beside it leaves its recording unconverted.
            alone = Path(shutil.copy(bench.build / "libtrace.so", folder))
            churn = workload("churn", bench.build, 0.2)
            run(["env", f"LIBTRACE_RECORDING_DIR={folder}", *preload(alone, "timeline"),
                 *churn.command], folder)
            (recording,) = folder.glob("*.recording")
            runs.append(run([command, "recover", str(recording), "-o", "trace"], folder))
            report = json.loads(run([command, "report", "--json", "trace"], folder).stdout)
        if not report["lost"]["timeline_events"]:
            sys.exit("bench: the ring did not fill")
    time = bench.judge("convert, s", [r.seconds for r in runs], 2, "s")
    size = bench.judge("convert, MB", [r.peak_bytes / MB for r in runs], 0, "MB")
    yield ["Converting a full default ring",
           f"{time}, and {size} of RSS, with the recording's pages"]


def private_memory(bench: Bench, _: str) -> Iterator[Row]:
    def added_kb(threads: int) -> int:
        program = [str(bench.build / "tests" / "workloads" / "resident"), str(threads)]
        traced = ["env", *preload(bench.build / "libtrace.so", "default"), *program]
        with scratch() as folder:
            return int(run(traced, folder).stdout) - int(run(program, folder).stdout)

    pairs = [(added_kb(0), added_kb(THREADS)) for _round in range(bench.rounds)]
    first = bench.judge("memory, MB", [alone / 1024 for alone, _ in pairs], 2, "MB")
    each = bench.judge("memory, KB for each thread",
                       [(many - alone) / THREADS for alone, many in pairs], 0, "KB")
    yield ["Private memory in the program", f"{first}, and {each} for each thread"]


Measure = Callable[[Bench, str], Iterator[Row]]
HEAP_WORKLOADS = ["churn", "churn-threads", "python", "sqlite3", "g++"]
SLOWDOWN = ["Workload", "Untraced, s", "Default", "All processor time"]
TABLES: list[tuple[Row, dict[str, Measure]]] = [
    ([*SLOWDOWN, "`--exact`", "`--min-heap-size 0`"], dict.fromkeys(HEAP_WORKLOADS, heap_slowdown)),
    (["Workload", "jemalloc's profiler", "LeakSanitizer", "The same with whole stacks",
      "heaptrack"], {f"peers-{name}": heap_peers for name in HEAP_WORKLOADS}),
    ([*SLOWDOWN, "Other tools"], {
        "script": partial(slowdown, ["strace"]),
        "build": partial(slowdown, ["strace"]),
        "spawn": partial(slowdown, ["strace"]),
        "forks": partial(slowdown, []),
        "smallio": partial(slowdown, ["strace", "uftrace"]),
        "locks": partial(slowdown, ["uftrace"]),
        "locks-single": partial(slowdown, ["uftrace"]),
        "locks-contended": partial(slowdown, ["strace", "uftrace"]),
        "messages": partial(slowdown, ["strace", "uftrace"]),
        "mappings": partial(slowdown, []),
        "mappings-few": partial(slowdown, []),
        "churn-jemalloc": partial(slowdown, []),
        "redis": redis,
    }),
    (["Comparison", "Base, s", "Run time", "All processor time"], {
        "cpu": partial(difference, "`g++` with `--cpu`, against the default", "g++",
                       ("default", "cpu")),
        "python-frames": partial(difference, "`python` by default, against `--frames native`",
                                 "python", ("native", "default")),
        "noise": partial(difference, "`python` untraced, against itself", "python",
                         ("untraced", "again")),
    }),
    (["Run", "Other tool", "Times faster than that tool"], {
        **{f"finish-{name}": partial(against_heaptrack, "exact")
           for name in ("churn", "python", "sqlite3", "g++")},
        "finish-ls": partial(against_heaptrack, "default"),
        "memray-pymalloc": against_memray,
        "memray-malloc": against_memray,
        "scan": against_valgrind,
    }),
    (["What", "Cost"],
     {"stack": one_stack, "zone": one_zone, "convert": conversion, "memory": private_memory}),
]


def main() -> None:
    names = [name for _, rows in TABLES for name in rows]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {', '.join(names)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names or globs (default: all)")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--peer-rounds", type=int, default=3, help="for the slow comparisons")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the workloads' sizes")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if min(options.rounds, options.peer_rounds) < 1 or not options.scale > 0:
        parser.error("the rounds and the scale must be positive")
    chosen: set[str] = set()
    for pattern in options.rows:
        chosen.update(fnmatch.filter(names, pattern) or parser.error(f"no row matches {pattern}"))

    bench = Bench(options.build.resolve(), options.rounds, options.peer_rounds, options.scale,
                  not options.no_peers)
    for heading, rows in TABLES:
        if chosen.isdisjoint(rows):
            continue
        print_heading(heading)
        for name in filter(chosen.__contains__, rows):
            for row in rows[name](bench, name):
                print_row(row)
        print()
    print_heading(["Figure", "Measured", "Target", "Aim"])
    for row in bench.verdicts:
        print_row(row)


if __name__ == "__main__":
    main()
