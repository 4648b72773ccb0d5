"""Times two builds against each other, and prints the ratios of this one's times to the other's."""
import argparse
import fnmatch
from pathlib import Path

from figures import print_heading, print_row, processor_ratios, ratios, spread
from measure import Job, one_after_another
from slices import side_by_side
from workloads import workload

HEAP_WORKLOADS = ["churn", "churn-threads", "python", "sqlite3", "g++"]
OTHER_WORKLOADS = ["smallio", "locks", "locks-single", "locks-contended", "messages", "spawn",
                   "forks", "script", "build"]
# A workload, a mode, and whether the wait for the trace counts.
ROWS = [*((name, "default", False) for name in HEAP_WORKLOADS + OTHER_WORKLOADS),
        *((name, "timeline", False) for name in HEAP_WORKLOADS),
        ("g++", "timeline", True), ("ls", "default", True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("other", type=Path, help="the other build's folder")
    parser.add_argument("rows", nargs="*", default=["*"], help="patterns, such as 'locks* default'")
    options = parser.parse_args()
    builds = [options.build.resolve(), options.other.resolve()]
    print_heading(["Workload", "Run time", "The program's processor time"])
    for name, mode, to_trace in ROWS:
        label = f"{name} {mode}{', to the finished trace' if to_trace else ''}"
        if any(fnmatch.fnmatch(label, pattern) for pattern in options.rows):
            jobs = [Job(build, workload(name, builds[0], 1.0), mode) for build in builds]
            ours, theirs = (one_after_another(jobs, options.rounds) if to_trace
                            else side_by_side(jobs, options.rounds))
            rounds = {"ours": ours, "theirs": theirs}
            print_row([label, *(spread(ratio(rounds, "ours", "theirs"))
                                for ratio in (ratios, processor_ratios))])


if __name__ == "__main__":
    main()
