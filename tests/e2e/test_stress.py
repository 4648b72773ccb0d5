"""A busy program that ends at any moment ends as it would untraced, and leaves only its trace."""
import concurrent.futures
import random
import signal
import time

import pytest

from harness.lab import ROOT, Lab, eventually

# The status of each way in which the program ends itself.
OWN_ENDINGS = {"return": 10, "exit": 11, "_exit": 12, "quick_exit": 13, "abort": -signal.SIGABRT}
SIGNALS = {"term": signal.SIGTERM, "scanned term": signal.SIGTERM, "kill": signal.SIGKILL}
ENDINGS = [*OWN_ENDINGS, *SIGNALS]
LONGEST_LIFE_US = 30000
SHORT_RUNS = 4 * len(ENDINGS)
FULL_SEEDS, FULL_RUNS = 10, 100  # on each C library
AT_ONCE = 5


def end_once(lab, program, ending, lifetime_us):
    word = ending if ending in OWN_ENDINGS else "wait"
    leaks = "all" if ending == "scanned term" else "auto"
    process = lab.start_until_ready(
        lab.preloaded(program, word, lifetime_us, buffer_size="64K", leaks=leaks))
    if ending not in OWN_ENDINGS:
        time.sleep(lifetime_us / 1e6)
        process.send_signal(SIGNALS[ending])
    status = OWN_ENDINGS[ending] if ending in OWN_ENDINGS else -SIGNALS[ending]
    assert lab.finish(process).own == (status, "", []), (ending, lifetime_us)
    lab.await_trace()
    eventually(lambda: not lab.strays() and not lab.watchers(), "every process to end")
    assert not list(lab.recording_dir.iterdir())
    assert list(lab.output_dir.iterdir()) == [lab.trace]
    assert lab.report()["processes"][0]["name"] == program.name


@pytest.mark.parametrize("seed, runs", [
    (0, SHORT_RUNS),
    *(pytest.param(1 + seed, FULL_RUNS, marks=pytest.mark.full) for seed in range(FULL_SEEDS))])
def test_ending_at_a_random_moment(lab, glibc, seed, runs):
    program = lab.folder / "stress"
    lab.compile(ROOT / "tests" / "cases" / "stress.c", "-o", program)
    moments = random.Random(seed)
    plans = [(ENDINGS[(seed + run) % len(ENDINGS)], moments.randrange(LONGEST_LIFE_US))
             for run in range(runs)]

    def run_in_own_lab(number):
        with Lab(lab.new_folder(f"run-{number}"), lab.command.parent, None) as own:
            end_once(own, program, *plans[number])
            return own.trace

    # A watcher may wait for seconds for a child whose start was cut short.
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        *_, last = pool.map(run_in_own_lab, range(runs))
    lab.perfetto.query(last)
