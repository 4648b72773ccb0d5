"""Measures what tracing costs, and prints Markdown tables of medians with their intervals."""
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

from figures import (Rounds, Row, against, all_seconds, print_row, processor_ratios, ratios,
                     seconds, spread)
from measure import Job, one_after_another, preload, run, scratch, time_whole
from server import time_redis
from slices import side_by_side
from workloads import Workload, beside_memray, workload

MB = 1 << 20
LONG_RUN_S = 2.0
# strace and uftrace need minutes and gigabytes for the full number of calls.
CALL_TRACER_SCALE = 0.1
THREADS = 100
FLAGS = {"default": "default", "exact": "`--exact`", "timeline": "`--min-heap-size 0`"}
REDIS_REQUESTS = 40000


@dataclass
class Bench:
    build: Path
    rounds: int
    peer_rounds: int
    scale: float
    peers: bool

    def workload(self, name: str, scale: float = 1.0) -> Workload:
        return workload(name, self.build, scale * self.scale)

    def running(self, work: Workload, tools: Sequence[str]) -> Rounds:
        jobs = [Job(self.build, work, tool) for tool in tools]
        return dict(zip(tools, side_by_side(jobs, self.rounds)))

    def whole(self, work: Workload, tools: Sequence[str], rounds: int) -> Rounds:
        jobs = [Job(self.build, work, tool) for tool in tools]
        return dict(zip(tools, one_after_another(jobs, rounds)))

    def has(self, peer: str) -> bool:
        return self.peers and shutil.which(peer) is not None


# ---- Slowdown of the running program ----

def slowdown(targets: dict[str, float], peers: Sequence[str], bench: Bench,
             name: str) -> Iterator[Row]:
    rounds = bench.running(bench.workload(name), ["untraced", *targets])
    compared = []
    for peer in filter(bench.has, peers):
        work = bench.workload(name, 1 if peer == "heaptrack" else CALL_TRACER_SCALE)
        few = bench.whole(work, ["untraced", peer], bench.peer_rounds)
        compared.append(f"{peer} {statistics.median(ratios(few, peer)):.1f}")
    for mode, target in targets.items():
        yield [f"{name}, {FLAGS[mode]}", f"{seconds(rounds, 'untraced'):.2f}",
               *against(ratios(rounds, mode), target), spread(processor_ratios(rounds, mode)),
               "" if mode != "default" else ", ".join(compared)]


def heap_slowdown(default: float, exact: float, bench: Bench, name: str) -> Iterator[Row]:
    return slowdown({"default": default, "exact": exact, "timeline": 0}, ["heaptrack"], bench, name)


def difference(label: str, name: str, tools: tuple[str, str], target: float, bench: Bench,
               _: str) -> Iterator[Row]:
    base, tool = tools
    rounds = bench.running(bench.workload(name), tools)
    yield [f"{name}, {label}", f"{seconds(rounds, base):.2f}",
           *against(ratios(rounds, tool, base), target),
           spread(processor_ratios(rounds, tool, base)), ""]


def redis(bench: Bench, _: str) -> Iterator[Row]:
    rounds = time_redis(bench.build, round(REDIS_REQUESTS * bench.scale), ["untraced", "default"],
                        bench.rounds)
    yield ["Redis, share of untraced throughput", f"{seconds(rounds, 'untraced'):.2f}",
           *against(ratios(rounds, "untraced", "default"), 0.95, at_least=True),
           spread(processor_ratios(rounds, "default")), ""]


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
           *against([b / a for a, b in zip(costs["fast"], costs["libunwind"])], 3, at_least=True),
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
    label = f"{name}, {FLAGS[mode]}, to the finished trace: times faster than heaptrack"
    if not bench.has("heaptrack"):
        yield [label, "not run", f"≥ {target:g}", ""]
        return
    untraced, _ = time_whole(Job(bench.build, workload(name, bench.build, 1)))
    rounds = bench.whole(bench.workload(name, LONG_RUN_S / untraced.wall),
                         ["untraced", mode, "heaptrack"], bench.rounds)
    yield [label, *against(ratios(rounds, "heaptrack", mode), target, at_least=True),
           all_seconds(rounds)]


def full_scan(bench: Bench, _: str) -> Iterator[Row]:
    label = "python, `--exact --leaks all`, to the finished trace: times faster than valgrind"
    if not bench.has("valgrind"):
        yield [label, "not run", "≥ 20", ""]
        return
    rounds = bench.whole(bench.workload("python"), ["scan", "valgrind"], bench.peer_rounds)
    yield [label, *against(ratios(rounds, "valgrind", "scan"), 20, at_least=True),
           all_seconds(rounds)]


def against_memray(bench: Bench, row_name: str) -> Iterator[Row]:
    allocator = row_name.removeprefix("memray-")
    label = f"python with {allocator}, to the finished trace: times faster than memray --native"
    if not bench.has("micromamba"):
        yield [label, "not run", "≥ 1", ""]
        return
    rounds = bench.whole(beside_memray(allocator, bench.scale), ["untraced", "default", "memray"],
                         bench.peer_rounds)
    yield [label, *against(ratios(rounds, "memray", "default"), 1, at_least=True),
           all_seconds(rounds)]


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
    (["Slowdown", "Base, s", "Wall time", "Target", "Processor time", "For comparison"], {
        "noise": partial(difference, "untraced against untraced", "python", ("untraced", "again"),
                         1.03),
        "churn": partial(heap_slowdown, 1.12, 2.3),
        "churn-threads": partial(heap_slowdown, 1.12, 2.3),
        "churn-jemalloc": partial(slowdown, {"default": 1.3}, []),
        "python": partial(heap_slowdown, 1.12, 1.6),
        "sqlite3": partial(heap_slowdown, 1.06, 1.15),
        "g++": partial(heap_slowdown, 1.08, 1.2),
        "smallio": partial(slowdown, {"default": 1.15}, ["strace", "uftrace"]),
        "locks": partial(slowdown, {"default": 1.2}, ["uftrace"]),
        "locks-single": partial(slowdown, {"default": 1.25}, ["uftrace"]),
        "locks-contended": partial(slowdown, {"default": 1.1}, ["strace", "uftrace"]),
        "messages": partial(slowdown, {"default": 1.25}, ["strace", "uftrace"]),
        "spawn": partial(slowdown, {"default": 1.3}, ["strace"]),
        "forks": partial(slowdown, {"default": 1.5}, []),
        "mappings": partial(slowdown, {"default": 1.4}, []),
        "mappings-few": partial(slowdown, {"default": 1.4}, []),
        "redis": redis,
        "python-frames": partial(difference, "its frames against `--frames native`", "python",
                                 ("native", "default"), 1.03),
        "cpu": partial(difference, "`--cpu` against default", "g++", ("default", "cpu"), 1.03),
    }),
    (["Other costs", "Measured", "Target", "For comparison"], {
        "stack": one_stack,
        "zone": one_zone,
        "finish-churn": partial(time_to_trace, 3.5, "exact"),
        "finish-python": partial(time_to_trace, 3.5, "exact"),
        "finish-sqlite3": partial(time_to_trace, 2, "exact"),
        "finish-g++": partial(time_to_trace, 1.4, "exact"),
        "finish-ls": partial(time_to_trace, 4, "default"),
        "memray-pymalloc": against_memray,
        "memray-malloc": against_memray,
        "scan": full_scan,
        "convert": conversion,
        "memory": private_memory,
    }),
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
        print_row(heading)
        print_row(["---"] * len(heading))
        for name in filter(chosen.__contains__, rows):
            for row in rows[name](bench, name):
                print_row(row)
        print()


if __name__ == "__main__":
    main()
