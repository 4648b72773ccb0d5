"""A busy program that ends at any moment ends as it would untraced, and leaves only its trace."""
import random
import signal
import time

import pytest

from harness.lab import ROOT, eventually

# The status of each way in which the program ends itself.
OWN_ENDINGS = {"return": 10, "exit": 11, "_exit": 12, "quick_exit": 13, "abort": -signal.SIGABRT}
ENDINGS = [*OWN_ENDINGS, signal.SIGTERM, signal.SIGKILL]
LONGEST_LIFE_US = 30000
SHORT_RUNS = 4 * len(ENDINGS)
FULL_SEEDS, FULL_RUNS = 20, 100


def end_once(lab, ending, lifetime_us):
    word = ending if ending in OWN_ENDINGS else "wait"
    process = lab.start_until_ready(lab.preloaded("./stress", word, lifetime_us, buffer_size="64K"))
    if ending not in OWN_ENDINGS:
        time.sleep(lifetime_us / 1e6)
        process.send_signal(ending)
    status = OWN_ENDINGS[ending] if ending in OWN_ENDINGS else -ending
    assert lab.finish(process).own == (status, "", [])
    lab.await_trace()
    eventually(lambda: not lab.strays() and not lab.watchers(), "every process to end")
    assert not list(lab.recording_dir.iterdir())
    assert list(lab.output_dir.iterdir()) == [lab.trace]


@pytest.mark.parametrize("seed, runs", [
    (0, SHORT_RUNS),
    *(pytest.param(1 + seed, FULL_RUNS, marks=pytest.mark.full) for seed in range(FULL_SEEDS))])
def test_ending_at_a_random_moment(lab, glibc, seed, runs):
    lab.compile(ROOT / "tests" / "cases" / "stress.c", "-o", "stress", *glibc.link_flags)
    moments = random.Random(seed)
    for run in range(runs):
        ending = ENDINGS[(seed + run) % len(ENDINGS)]
        lifetime_us = moments.randrange(LONGEST_LIFE_US)
        print(f"run {run}: {ending!r} after {lifetime_us} us")
        end_once(lab, ending, lifetime_us)
        assert lab.report()["processes"][0]["command"].startswith("./stress")
        last = lab.trace.rename(lab.work / "last.pftrace")
    lab.perfetto.query(last)
