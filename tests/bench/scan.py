"""Measures the time and memory of the scan for leaks, for each GB of heap."""
import argparse
import ctypes
import json
import os
import sys
from pathlib import Path

from figures import print_row, spread
from measure import preload, run, scratch

GB = 1 << 30
PR_SET_CHILD_SUBREAPER = 36
HEAPS = [(65536, "ordered"), (1024, "ordered"), (64, "ordered"), (64, "shuffled")]
MEGABYTES = 100, 1000


def watcher_cost(build: Path, mode: str, arguments: list[str]) -> tuple[float, int]:
    """Returns its processor seconds and its peak bytes."""
    with scratch() as folder:
        run(["env", *preload(build / "libtrace.so", "default"), f"LIBTRACE_LEAKS={mode}",
             str(build / "tests" / "workloads" / "linked"), *arguments], folder)
        _, _, usage = os.wait3(0)
        report = json.loads(run([str(build / "libtrace"), "report", "--json", "trace"],
                                folder).stdout)
    if mode == "all" and report["processes"][0]["heap"]["unreachable_bytes"] != 0:
        sys.exit("bench: the scan failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # The watchers become our children.
    print_row(["Heap", "Seconds per GB", "GB per GB"])
    print_row(["---"] * 3)
    for block_bytes, order in HEAPS:
        for megabytes in MEGABYTES:
            arguments, heap_bytes = [str(megabytes), str(block_bytes), order], megabytes << 20
            pairs = [[watcher_cost(options.build.resolve(), mode, arguments)
                      for mode in ("all", "off")] for _round in range(options.rounds)]
            print_row([f"{megabytes:,} MB in blocks of {block_bytes:,} bytes, {order}",
                       spread([(on[0] - off[0]) * GB / heap_bytes for on, off in pairs]),
                       spread([(on[1] - off[1]) / heap_bytes for on, off in pairs])])


if __name__ == "__main__":
    main()
