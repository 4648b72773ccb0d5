"""Measures what tracing costs, and prints Markdown tables of medians (minimum-maximum)."""
import argparse
import fnmatch
import json
import re
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import preload, run, scratch, time_once, time_rounds
from workloads import Workload, beside_memray, workload

MB = 1 << 20
LONG_RUN_S = 2.0
# strace and uftrace need minutes and gigabytes for the full number of calls.
CALL_TRACER_SCALE = 0.1
THREADS = 100
Row = list[str]


@dataclass
class Bench:
    build: Path
    rounds: int
    scale: float
    peers: bool

    def workload(self, name: str, scale: float = 1.0) -> Workload:
        return workload(name, self.build, scale * self.scale)

    def has(self, peer: str) -> bool:
        return self.peers and shutil.which(peer) is not None


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f}-{max(values):.2f})"


def against(values: Sequence[float], target: float, at_least: bool = False) -> Row:
    median = statistics.median(values)
    met = median >= target if at_least else median <= target
    return [spread(values), f"{'≥' if at_least else '≤'} {target:g}{'' if met else ', missed'}"]


def ratios(seconds: dict[str, list[float]], tool: str, base: str = "untraced") -> list[float]:
    return [a / b for a, b in zip(seconds[tool], seconds[base])]


# ---- Slowdown of the running program ----

def heap_slowdown(default: float, exact: float, bench: Bench, name: str) -> Iterator[Row]:
    tools = ["untraced", "default", "exact"] + ["heaptrack"] * bench.has("heaptrack")
    seconds = time_rounds(bench.build, bench.workload(name), tools, bench.rounds)
    yield [name, spread(seconds["untraced"]), *against(ratios(seconds, "default"), default),
           *against(ratios(seconds, "exact"), exact),
           spread(ratios(seconds, "heaptrack")) if "heaptrack" in tools else "not run"]


def call_slowdown(target: float, peers: Sequence[str], bench: Bench, name: str) -> Iterator[Row]:
    seconds = time_rounds(bench.build, bench.workload(name), ["untraced", "default"], bench.rounds)
    row = [f"{name}, slowdown", *against(ratios(seconds, "default"), target)]
    peers = list(filter(bench.has, peers))
    if peers:
        smaller = bench.workload(name, CALL_TRACER_SCALE)
        seconds = time_rounds(bench.build, smaller, ["untraced", *peers], bench.rounds)
    yield [*row, ", ".join(f"{peer} {spread(ratios(seconds, peer))}" for peer in peers)]


# ---- Other costs ----

def one_stack(bench: Bench, _: str) -> Iterator[Row]:
    library = bench.build / "tests" / "bench" / "unwind_bench.so"
    costs: dict[str, list[float]] = {"fast": [], "libunwind": []}
    for _round in range(bench.rounds):
        with scratch() as folder:
            said = run(["env", f"LD_PRELOAD={library}", *bench.workload("churn").command], folder)
        for method, ns in re.findall(r"(fast|libunwind) ([\d.]+) ns", said.stderr):
            costs[method].append(float(ns))
    yield ["One stack on churn, times faster than unw_backtrace",
           *against(ratios(costs, "libunwind", "fast"), 3, at_least=True),
           ", ".join(f"{method} {statistics.median(ns):.0f} ns" for method, ns in costs.items())]


def one_zone(bench: Bench, _: str) -> Iterator[Row]:
    program = [str(bench.build / "tests" / "workloads" / "zones"), str(bench.scale)]
    for label, settings, target in (("traced", preload(bench.build / "libtrace.so", "default"), 35),
                                    ("untraced", list[str](), 2)):
        with scratch() as folder:
            costs = [float(run(["env", *settings, *program], folder).stdout)
                     for _round in range(bench.rounds)]
        yield [f"One zone, {label}, ns", *against(costs, target), ""]


def time_to_trace(target: float, mode: str, bench: Bench, row_name: str) -> Iterator[Row]:
    name = row_name.removeprefix("finish-")
    label = f"{name}, {mode} mode, to the finished trace: times faster than heaptrack"
    if not bench.has("heaptrack"):
        yield [label, "not run", f"≥ {target:g}", ""]
        return
    untraced_s, _ = time_once(bench.build, workload(name, bench.build, 1), "untraced", True)
    seconds = time_rounds(bench.build, bench.workload(name, LONG_RUN_S / untraced_s),
                          ["untraced", mode, "heaptrack"], bench.rounds, to_trace=True)
    yield [label, *against(ratios(seconds, "heaptrack", mode), target, at_least=True),
           ", ".join(f"{tool} {statistics.median(s):.3f} s" for tool, s in seconds.items())]


def full_scan(bench: Bench, _: str) -> Iterator[Row]:
    label = "python, exact mode with a full scan, to the finished trace: times faster than valgrind"
    if not bench.has("valgrind"):
        yield [label, "not run", "≥ 20", ""]
        return
    seconds = time_rounds(bench.build, bench.workload("python"), ["scan", "default", "valgrind"],
                          bench.rounds, to_trace=True)
    yield [label, *against(ratios(seconds, "valgrind", "scan"), 20, at_least=True),
           ", ".join(f"{tool} {statistics.median(s):.3f} s" for tool, s in seconds.items())]


def python_frames(bench: Bench, _: str) -> Iterator[Row]:
    seconds = time_rounds(bench.build, bench.workload("python"), ["native", "default"],
                          bench.rounds)
    yield ["python, with its frames against without",
           *against(ratios(seconds, "default", "native"), 1.03), ""]


def against_memray(bench: Bench, row_name: str) -> Iterator[Row]:
    allocator = row_name.removeprefix("memray-")
    label = f"python with {allocator}, to the finished trace: times faster than memray --native"
    if not bench.has("micromamba"):
        yield [label, "not run", "≥ 1", ""]
        return
    seconds = time_rounds(bench.build, beside_memray(allocator, bench.scale),
                          ["untraced", "native", "default", "memray"], bench.rounds, to_trace=True)
    yield [label, *against(ratios(seconds, "memray", "default"), 1, at_least=True),
           ", ".join(f"{tool} {statistics.median(s):.3f} s" for tool, s in seconds.items())]


def conversion(bench: Bench, _: str) -> Iterator[Row]:
    command = str(bench.build / "libtrace")
    runs = []
    for _round in range(bench.rounds):
        with scratch() as folder:
            # A library without the command beside it leaves its recording unconverted.
            alone = Path(shutil.copy(bench.build / "libtrace.so", folder))
            churn = workload("churn", bench.build, 0.2)
            run(["env", f"LIBTRACE_RECORDING_DIR={folder}", *preload(alone, "exact"),
                 *churn.command], folder)
            (recording,) = folder.glob("*.recording")
            runs.append(run([command, "recover", str(recording), "-o", "trace"], folder))
            report = json.loads(run([command, "report", "--json", "trace"], folder).stdout)
        if not report["lost"]["timeline_events"]:
            sys.exit("bench: the ring did not fill")
    yield ["Converting a full default ring, s", *against([r.seconds for r in runs], 1), ""]
    yield ["Converting a full default ring, MB",
           *against([r.peak_bytes / MB for r in runs], 256), ""]


def private_memory(bench: Bench, _: str) -> Iterator[Row]:
    def added_kb(threads: int) -> int:
        program = [str(bench.build / "tests" / "workloads" / "resident"), str(threads)]
        traced = ["env", *preload(bench.build / "libtrace.so", "default"), *program]
        with scratch() as folder:
            return int(run(traced, folder).stdout) - int(run(program, folder).stdout)

    pairs = [(added_kb(0), added_kb(THREADS)) for _round in range(bench.rounds)]
    yield ["Added private memory, MB", *against([alone / 1024 for alone, _ in pairs], 5), ""]
    yield ["Added private memory for each thread, KB",
           *against([(many - alone) / THREADS for alone, many in pairs], 100), ""]


Measure = Callable[[Bench, str], Iterator[Row]]
TABLES: list[tuple[Row, dict[str, Measure]]] = [
    (["Workload", "Untraced, s", "Default", "Target", "Exact mode", "Target", "heaptrack"], {
        "churn": partial(heap_slowdown, 1.30, 2.8),
        "churn-threads": partial(heap_slowdown, 1.30, 2.8),
        "python": partial(heap_slowdown, 1.25, 2.2),
        "sqlite3": partial(heap_slowdown, 1.12, 1.3),
        "g++": partial(heap_slowdown, 1.10, 1.4),
    }),
    (["Other costs", "Measured", "Target", "For comparison"], {
        "smallio": partial(call_slowdown, 1.25, ["strace", "uftrace"]),
        "locks": partial(call_slowdown, 1.35, ["uftrace"]),
        "locks-single": partial(call_slowdown, 1.5, ["uftrace"]),
        "locks-contended": partial(call_slowdown, 1.10, ["strace", "uftrace"]),
        "spawn": partial(call_slowdown, 1.35, ["strace"]),
        "stack": one_stack,
        "zone": one_zone,
        "finish-churn": partial(time_to_trace, 3, "exact"),
        "finish-python": partial(time_to_trace, 3, "exact"),
        "finish-sqlite3": partial(time_to_trace, 2, "exact"),
        "finish-g++": partial(time_to_trace, 1, "exact"),
        "finish-ls": partial(time_to_trace, 4, "default"),
        "python-frames": python_frames,
        "memray-pymalloc": against_memray,
        "memray-malloc": against_memray,
        "scan": full_scan,
        "convert": conversion,
        "memory": private_memory,
    }),
]


def print_row(cells: Row) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    names = [name for _, rows in TABLES for name in rows]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"rows: {', '.join(names)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names or globs (default: all)")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the workloads' sizes")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if options.rounds < 1 or not options.scale > 0:
        parser.error("--rounds and --scale must be positive")
    chosen: set[str] = set()
    for pattern in options.rows:
        chosen.update(fnmatch.filter(names, pattern) or parser.error(f"no row matches {pattern}"))

    bench = Bench(options.build.resolve(), options.rounds, options.scale, not options.no_peers)
    for heading, rows in TABLES:
        if chosen.isdisjoint(rows):
            continue
        print_row(heading)
        print_row(["---"] * len(heading))
        for name in filter(chosen.__contains__, rows):
            for row in rows[name](bench, name):
                print_row(row)
        print()


if __name__ == "__main__":
    main()
