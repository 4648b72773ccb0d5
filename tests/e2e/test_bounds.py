"""Long and large runs keep their stacks and totals, at a bounded cost."""
import re
from pathlib import Path

import pytest

LEAK_BYTES, SMALL_BYTES = 5000, 8
SMALL_RING = "256K"


def scale(lab, job, count, **settings):
    """Returns the report of a run that lost no stack."""
    lab.record(lab.program("scale"), job, count, buffer_size=SMALL_RING, **settings)
    report = lab.report()
    assert report["lost"]["stacks"] == 0
    return report


def cost_of_rounds(lab, rounds):
    command = lab.preloaded(lab.program("scale"), "rounds", rounds, buffer_size=SMALL_RING)
    process = lab.start_until_ready(command)
    status = Path(f"/proc/{process.pid}/status").read_text()
    cost = {"memory": int(re.search(r"RssAnon:\s*(\d+)", status)[1]),
            "disk": lab.recordings()[0].stat().st_blocks}
    assert lab.finish(process).lines_with("events"), "the summary must state the loss"
    lab.await_trace()

    report = lab.report()
    assert report["lost"]["timeline_events"] > 0
    assert report["processes"][0]["heap"]["allocations"] == 2 * rounds + 1
    assert lab.files()["/dev/null"]["written_bytes"] == 5 * rounds
    assert lab.leaks()["leak_one"] == LEAK_BYTES
    # The time at exit goes with the number of events to convert.
    return {**cost, "events": int(lab.column("select count(*) from slice")[0])}


def test_a_longer_run_costs_no_more(lab):
    short, long = cost_of_rounds(lab, 100_000), cost_of_rounds(lab, 1_000_000)
    # The watcher may or may not have reserved as much disk again as is in use.
    for measure, slack in {"memory": 1.25, "events": 1.25, "disk": 2.5}.items():
        assert long[measure] <= short[measure] * slack, measure


@pytest.mark.full
def test_2000_processes(lab):
    assert len(scale(lab, "processes", 2000)["processes"]) == 2001
    assert lab.leaks()["leak_one"] == 2000 * LEAK_BYTES


def test_10000_threads(lab):
    scale(lab, "threads", 10_000)
    assert lab.leaks()["leak_one"] == 10_000 * LEAK_BYTES


@pytest.mark.full
def test_10_million_live_blocks(lab):
    heap = scale(lab, "blocks", 10_000_000, min_heap_size=0)["processes"][0]["heap"]
    assert (heap["leaked_bytes"], heap["estimated"]) == (10_000_000 * SMALL_BYTES, False)
    assert lab.leaks()["leak_small"] == 10_000_000 * SMALL_BYTES


@pytest.mark.parametrize("count", [50_000, pytest.param(500_000, marks=pytest.mark.full)])
def test_distinct_stacks(lab, count):
    scale(lab, "stacks", count, min_heap_size=0)
    assert lab.sql("""select count(distinct callsite_id), sum(size) from heap_profile_allocation
        where callsite_id in (select c.id from stack_profile_callsite c
            join stack_profile_frame f on f.id = frame_id where f.name = 'leak_small')""") == [
        [str(count), str(count * SMALL_BYTES)]]
