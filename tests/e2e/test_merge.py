"""`libtrace merge`. Namespaces stand in for hosts, with clocks and pids of their own."""
import json
import time

import pytest

from harness.needs import unshare
from harness.timeline import sample_trace, timeline

DAY_S = 86400
PROCESS_OF_SLICE = """slice join thread_track t on t.id = track_id
    join thread using (utid) join process using (upid)"""


def merge(lab, *traces, name="merged.pftrace"):
    outcome = lab.sanitized("merge", *traces, "-o", lab.output_dir / name)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "", "")
    return lab.output_dir / name


def record_rank(lab, rank, host=(), **settings):
    trace = lab.output_dir / f"rank{rank}.pftrace"
    lab.must([*host, *lab.preloaded(lab.program("everything"), output=trace, rank=rank,
                                    min_wait_time=0, **settings)])
    return trace


def wall_times_of_opens(lab, trace):
    """Returns when each rank first opened its file."""
    (rows,) = lab.perfetto.query(trace, f"""
        select process.name, min(ts) + (select clock_value - ts from clock_snapshot
                                        where clock_name = 'REALTIME')
        from {PROCESS_OF_SLICE} where slice.name = 'open' group by 1""")
    return {int(name.split("(rank ")[1].split(")")[0]): int(ns) for name, ns in rows}


def test_hosts_with_other_clocks_and_equal_pids_are_aligned_and_kept_apart(lab):
    traces, spans = [], []
    for rank, ahead_s in enumerate((300 * DAY_S, 0, 7 * DAY_S)):
        host = unshare("--time", f"--boottime={ahead_s}", f"--monotonic={ahead_s // 2}",
                       "--pid", "--fork", "--mount-proc")
        before = time.time_ns()
        traces.append(record_rank(lab, rank, [*host, "sh", "-c", '"$@"; exit', "sh"]))
        spans.append((before, time.time_ns()))
    merged = merge(lab, *reversed(traces))

    opens = wall_times_of_opens(lab, merged)
    for rank, (before, after) in enumerate(spans):
        assert before < opens[rank] < after
        assert opens[rank] == wall_times_of_opens(lab, traces[rank])[rank]

    processes = lab.report(merged)["processes"]
    assert [process["rank"] for process in processes] == [0, 0, 1, 1, 2, 2]
    assert [process["parent"] for process in processes] == [None, 1, None, 3, None, 5]
    assert len({process["pid"] for process in processes}) == 1
    assert len({process["timeline_pid"] for process in processes}) == 3
    heaps, holders = lab.perfetto.query(
        merged, "select sum(size) from heap_profile_allocation group by upid order by upid",
        f"""select extract_arg(slice.arg_set_id, 'debug.holder') = pid from {PROCESS_OF_SLICE}
            where slice.name = 'pthread_mutex_lock'""")
    assert [int(size) for (size,) in heaps] == [
        process["heap"]["leaked_bytes"] for process in processes]
    assert holders == [["1"]] * 6

    parts, whole = [timeline(lab, trace) for trace in traces], timeline(lab, merged)
    for table, timeless in (("slices", (0, 1, 3, 4, 5, 6)), ("flows", (0, 1, 3, 4)),
                            ("counters", (0, 1, 3))):
        def rows(source):
            return [[row[i] for i in timeless] for row in getattr(source, table)]
        assert rows(whole) and sorted(rows(whole)) == sorted(sum(map(rows, parts), []))


def test_a_time_offset_moves_its_rank(lab):
    before = time.time_ns()
    traces = record_rank(lab, 0), record_rank(lab, 1, time_offset="3600s")
    opens = wall_times_of_opens(lab, merge(lab, *traces))
    assert before < opens[0] < opens[1] - 3600 * 10**9 < time.time_ns()


def test_one_trace_is_unchanged(lab):
    merged = merge(lab, sample_trace(lab))
    assert timeline(lab, merged) == timeline(lab, lab.trace)
    ours, original = lab.report(merged), lab.report()
    for key in "processes", "files", "locks", "blocked", "lost", "settings":
        assert ours[key] == original[key]


def test_a_merged_trace_can_be_merged_exported_and_reported(lab):
    sample = sample_trace(lab)
    merged = merge(lab, merge(lab, sample, sample, name="two.pftrace"), sample)
    assert merged.stat().st_mode & 0o077 == 0, "the sample has captured data"
    report = lab.report(merged)
    assert len({process["timeline_pid"] for process in report["processes"]}) == 3
    assert report["lost"] == {"timeline_events": 33, "stacks": 6}
    assert [call["process"] for call in report["blocked"]] == [2, 4, 6]
    assert lab.files(merged)["/in"]["read_bytes"] == 3 * 450

    whole = timeline(lab, merged)
    assert whole.flows == 3 * timeline(lab, sample).flows
    lab.must([lab.command, "export", merged, "--format=chrome", "-o", "merged.json"])
    assert timeline(lab, lab.work / "merged.json") == whole
    folded = lab.must([lab.command, "export", merged, "--format=folded", "--capture=warm"])
    assert folded.stdout == "server;main;load;parse 1200\n"


def test_only_the_settings_of_all_traces_remain(lab):
    traces = record_rank(lab, 0, stack_depth=9), record_rank(lab, 1, stack_depth=90)
    settings = json.dumps(lab.report(merge(lab, *traces))["settings"])
    assert "MIN_WAIT_TIME" in settings and "STACK_DEPTH" not in settings


def heap_peak_of_merge(lab, traces):
    own = lab.output_dir / "own.pftrace"
    lab.must(lab.preloaded(lab.command, "merge", *traces, "-o", "merged.pftrace", output=own,
                           events="heap", min_heap_size=0))
    return lab.report(own)["processes"][0]["heap"]["peak_bytes"]


@pytest.mark.full
def test_memory_does_not_grow_with_the_timelines(lab):
    rounds, copies, events_per_round, event_bytes = 1000, 256, 3, 56
    lab.record(lab.program("scale"), "rounds", rounds, min_wait_time=0)
    few, many = (heap_peak_of_merge(lab, [lab.trace] * count) for count in (16, copies))
    assert 0 < many - few < rounds * events_per_round * event_bytes * copies / 10
    assert lab.files(lab.work / "merged.pftrace")["/dev/null"]["writes"] == rounds * copies


def test_a_damaged_trace_is_named_and_merged_as_far_as_it_goes(lab):
    cut = lab.work / "cut.pftrace"
    cut.write_bytes(sample_trace(lab).read_bytes()[:-100])
    outcome = lab.sanitized("merge", lab.trace, cut, "-o", "merged.pftrace")
    assert outcome.status == 0 and outcome.lines_with("cut.pftrace is incomplete")
    report = lab.report(lab.work / "merged.pftrace")
    assert report["partial"] and len(report["processes"]) == 4
    assert [note["process"] for note in report["notes"] if note["kind"] == "damage"] == [3]


@pytest.mark.parametrize("arguments, words", [
    ([], "needs -o"),
    (["missing.pftrace", "-o", "out"], "missing.pftrace: No such file"),
    ([__file__, "-o", "out"], "test_merge.py is not a Perfetto trace"),
    (["-o", "../output/trace.pftrace"], "both an input and the output"),
    (["-o", "/dev/full"], "No space left"),
])
def test_bad_use_gets_one_line_and_no_file(lab, arguments, words):
    outcome = lab.sanitized("merge", sample_trace(lab), *arguments)
    (line,) = outcome.stderr.splitlines()
    assert outcome.status == 2 and words in line
    assert not list(lab.work.iterdir())


def test_the_report_sums_zones_and_narrows_to_a_capture(lab):
    merged = merge(lab, sample_trace(lab), lab.trace)
    report = lab.report(merged)
    assert report["zones"] == [{
        "name": "solve", "function": "main", "file": "server.c", "line": 91,
        "source": "/src/server.c", "count": 4, "total_ns": 60000000, "self_ns": 40000000,
        "max_ns": 21000000, "flops": 12000000}]
    assert report["captures"] == [{"tag": "warm", "start_ns": 1004000000, "end_ns": 1040000000}]
    assert [process["threads"] for process in report["processes"]] == [2, 1, 2, 1]
    text = " ".join(lab.sanitized("report", merged).stdout.split())
    assert "FLOP/s zone 60 ms 40 ms 4 200 M solve (server.c:91)" in text
    assert "from to tag 4.0 ms 40 ms warm" in text

    narrowed = json.loads(lab.sanitized("report", "--json", "--capture=warm", merged).stdout)
    assert (narrowed["capture"], narrowed["duration_ns"]) == ("warm", 36000000)
    assert (narrowed["zones"][0]["count"], narrowed["locks"]) == (2, [])
    text = lab.sanitized("report", "--capture=warm", merged).stdout
    assert "tagged 'warm'" in text and "processes, 36 ms" in text
    outcome = lab.sanitized("report", "--capture=cold", merged)
    assert outcome.status == 2 and outcome.lines_with("no capture tagged 'cold'")


def test_the_report_shows_ranks_side_by_side(lab):
    merged = merge(lab, *(record_rank(lab, rank) for rank in (10, 2, 0, 7, 1)))
    report = lab.report(merged)
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1, 2, 7, 10]
    for rank in report["ranks"]:
        own = [process for process in report["processes"] if process["rank"] == rank["rank"]]
        assert rank["peak_bytes"] == max(process["heap"]["peak_bytes"] for process in own) >= 75000
        assert rank["lock_wait_ns"] == sum(process["lock_wait_ns"] for process in own) > 0
        assert rank["io_bytes"] == 600

    def labels(*flags):
        table = lab.sanitized("report", *flags, merged).stdout.split("\nRanks\n")[1]
        return [line.split()[0] for line in table.split("\n\n")[0].splitlines()[1:]]
    assert labels() == ["0", "1", "2", "7", "10"]
    assert labels("--top=1") == ["0", "1", "2", "7", "min", "max"]
