"""Runs programs side by side, in slices of time.

A shared machine changes its speed by half from one second to the next. Programs that take turns
of some milliseconds all meet the same changes, and each still has its cores and caches to itself.
"""
import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

from measure import (CORES, ENVIRONMENT, Job, Timing, adopt_watchers, children, listed,
                     reaped_seconds, scratch)

SLICE_S = 0.015  # of the quickest
# Only the root waits for the trace, so a traced shell can time the running program by itself. It
# moves to the program's cores once the watcher has started, which is then free to use another.
STOPWATCH = """taskset -pc "$1" $$ >/dev/null; TIMEFORMAT='%3U %3S'; exec 9>&"$2"; shift 2
               kill -STOP $$; { time "$@" 2>&8 8>&- 9>&-; } 8>&2 2>&9; status=$?
               read -r; exit $status"""


class Runner:
    def __init__(self, job: Job, stack: contextlib.ExitStack) -> None:
        self.job, self.folder = job, stack.enter_context(scratch())
        self.timing, self.has_ended = Timing(0, 0), False
        self.times, for_times = os.pipe()
        stack.callback(os.close, self.times)
        cores = listed(job.cores or CORES[-job.workload.cores:])
        others = children()
        with open(self.folder / "stdout", "w") as out, open(self.folder / "stderr", "w") as err:
            self.shell = subprocess.Popen(
                job.command("bash", "-c", STOPWATCH, "bash", cores, str(for_times)),
                cwd=self.folder, env={**ENVIRONMENT, "TMPDIR": str(self.folder)}, stdout=out,
                stdin=subprocess.PIPE, stderr=err, pass_fds=[for_times], start_new_session=True)
        stack.callback(self.abandon)
        os.close(for_times)
        os.waitid(os.P_PID, self.shell.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.watchers = children() - others - {self.shell.pid}

    def run_for(self, seconds: float) -> None:
        start = time.perf_counter()
        os.killpg(self.shell.pid, signal.SIGCONT)
        self.has_ended = bool(select.select([self.times], [], [], seconds)[0])
        os.killpg(self.shell.pid, signal.SIGSTOP)
        self.timing.wall += time.perf_counter() - start
        if self.has_ended:
            said = os.read(self.times, 4096).decode()  # It tells of a crash too.
            self.timing.processor = sum(map(float, re.findall(r"\d+\.\d{3}\b", said)))

    def finish(self) -> str:
        before = reaped_seconds()
        os.killpg(self.shell.pid, signal.SIGCONT)
        self.shell.communicate()
        for watcher in self.watchers:
            os.waitpid(watcher, 0)
        self.timing.all_processor = reaped_seconds() - before
        if self.shell.returncode:
            sys.exit(f"bench: {' '.join(self.job.command())} failed:\n"
                     f"{(self.folder / 'stderr').read_text()}")
        return self.job.result(self.folder)

    def abandon(self) -> None:
        if self.shell.returncode is None:
            os.killpg(self.shell.pid, signal.SIGKILL)
            self.shell.communicate()


def one_round(jobs: Sequence[Job], slices_s: Sequence[float], first: int) -> list[Timing]:
    with contextlib.ExitStack() as stack:
        runners = [Runner(job, stack) for job in jobs]
        turns = list(zip(runners, slices_s))
        while not all(runner.has_ended for runner in runners):
            for runner, seconds in turns[first:] + turns[:first]:
                if not runner.has_ended:
                    runner.run_for(seconds)
        results = [runner.finish() for runner in runners]
        for job, result in zip(jobs, results):
            job.check(result, results[0])
    return [runner.timing for runner in runners]


def side_by_side(jobs: Sequence[Job], rounds: int,
                 after_round: Callable[[], None] = lambda: None) -> list[list[Timing]]:
    """Returns each job's timings. A first round tells which slices make them all end together."""
    adopt_watchers()
    timings: list[list[Timing]] = []
    slices_s = [SLICE_S] * len(jobs)
    for number in range(1 + rounds):
        timings.append(one_round(jobs, slices_s, number % len(jobs)))
        after_round()
        sums = [sum(timing.wall for timing in column) for column in zip(*timings)]
        slices_s = [SLICE_S * seconds / min(sums) for seconds in sums]
    return [list(column) for column in zip(*timings[1:])]
