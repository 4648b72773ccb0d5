"""Measures the time and memory of the scan for leaks, for each GB, beside LeakSanitizer's."""
import argparse
import json
import os
import sys
import time
from pathlib import Path

from figures import print_heading, print_row, spread
from measure import adopt_watchers, preload, run, scratch

GB = 1 << 30
HEAPS = [(1024, "ordered", "list"), (64, "ordered", "list"), (64, "shuffled", "list"),
         (64, "shuffled", "tree")]


def exit_seconds(build: Path, settings: list[str], arguments: list[str], folder: Path) -> float:
    """From the end of the workload's main to the end of its process."""
    workload = build / "tests" / "workloads" / "linked"
    printed = run(["env", *settings, str(workload), *arguments], folder).stdout
    return time.monotonic() - float(printed)


def our_cost(build: Path, mode: str, arguments: list[str]) -> tuple[float, int]:
    """Returns the exit's seconds, and the watcher's peak bytes."""
    with scratch() as folder:
        settings = [*preload(build / "libtrace.so", "default"), f"LIBTRACE_LEAKS={mode}"]
        seconds = exit_seconds(build, settings, arguments, folder)
        _, _, usage = os.wait3(0)
        report = json.loads(run([str(build / "libtrace"), "report", "--json", "trace"],
                                folder).stdout)
    if mode == "all" and report["processes"][0]["heap"]["unreachable_bytes"] != 0:
        sys.exit("bench: the scan failed")
    return seconds, usage.ru_maxrss * 1024


def sanitizer_seconds(build: Path, scans: bool, arguments: list[str]) -> float:
    with scratch() as folder:
        settings = ["LD_PRELOAD=liblsan.so.0", f"LSAN_OPTIONS=leak_check_at_exit={int(scans)}"]
        return exit_seconds(build, settings, arguments, folder)


def measure_round(build: Path, arguments: list[str]) -> tuple[float, float, float]:
    """Returns our seconds, LeakSanitizer's, and our bytes. Each is what the scan adds."""
    on, off = (our_cost(build, mode, arguments) for mode in ("all", "off"))
    theirs = sanitizer_seconds(build, True, arguments) - sanitizer_seconds(build, False, arguments)
    return on[0] - off[0], theirs, on[1] - off[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[500, 5000])
    options = parser.parse_args()
    adopt_watchers()
    print_heading(["Heap", "Seconds per GB", "LeakSanitizer's", "GB per GB"])
    for megabytes in options.megabytes:
        for block_bytes, order, shape in HEAPS:
            arguments = [str(megabytes), str(block_bytes), order, shape]
            heap_bytes = megabytes << 20
            ours, theirs, sizes = zip(*(measure_round(options.build.resolve(), arguments)
                                        for _round in range(options.rounds)))
            print_row([f"{megabytes:,} MB, {order} {shape} of {block_bytes:,} bytes",
                       *(spread([value * GB / heap_bytes for value in seconds])
                         for seconds in (ours, theirs)),
                       spread([size / heap_bytes for size in sizes])])


if __name__ == "__main__":
    main()
