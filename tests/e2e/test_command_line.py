"""The summary, the settings and `libtrace run`, as a user meets them."""
import os
import re
import signal
import socket

import pytest

from harness.lab import PATIENCE_S
from harness.needs import need_commands
from harness.perfetto import arg

COUNTERS = ["CPU %", "Heap bytes", "Mapped bytes", "Open files", "RSS bytes"]


def test_ls_with_no_settings(lab):
    """ls closes its stderr before it exits."""
    (lab.work / "file").touch()
    process = lab.start(lab.preloaded(f"TMPDIR={lab.recording_dir}", "ls", "-A", output=None,
                                      recording_dir=None))
    outcome = lab.finish(process)
    assert outcome.own == (0, "file\n", [])
    lab.trace = lab.work / f"libtrace-ls-{process.pid}.pftrace"
    assert 2 <= len(outcome.said) <= 8
    assert lab.trace.name in outcome.said[-1]

    report = lab.report()
    (ls,) = report["processes"]
    assert (report["schema"], report["findings"]) == (1, [])
    assert (ls["name"], ls["pid"], ls["heap"]["estimated"]) == ("ls", process.pid, False)
    assert outcome.lines_with(f" {ls['heap']['allocations']:,} allocations")
    assert sum(file["written_bytes"] for file in report["files"]) == len("file\n")
    assert lab.column("""select distinct name from counter
        join process_counter_track t on t.id = track_id order by 1""") == COUNTERS


def test_a_tree_has_one_summary_and_one_trace(lab):
    outcome = lab.record("sh", "-c", "ls | cat; ls", output=lab.output_dir / "trace.pftrace")
    assert len(outcome.said) <= 8 and len(outcome.lines_with(".pftrace")) == 1
    assert {"sh", "ls", "cat"} == {process["name"] for process in lab.report()["processes"]}


def test_quiet_prints_only_errors(lab):
    assert lab.record("true", quiet="yes").stderr == ""
    assert len(lab.record("true", quiet="yes", stack_depth="deep").said) == 1


@pytest.mark.parametrize("name, value, accepted", [
    ("min_heap_size", "lots", "4k"), ("events", "disk", "heap"), ("stack_depth", "257", "256"),
    ("min_heap", "1", "MIN_HEAP_SIZE")])
def test_a_bad_setting_gets_one_line_and_its_default(lab, name, value, accepted):
    outcome = lab.record("sh", "-c", f"{lab.program('ending')} wait; true", **{name: value})
    assert outcome.own == (0, "ready\n", [])
    (line,) = outcome.lines_with(f"LIBTRACE_{name}")
    assert accepted in line
    assert lab.leaks()["leak_before_end"] == 20000


def test_the_output_name_is_expanded_where_the_root_started(lab):
    process = lab.start(lab.preloaded("JOB=7", "sh", "-c", "cd /; true", rank=3,
                                      output="%e-%p-%h-%r-%q{JOB}-%%-%t.pftrace"))
    lab.finish(process)
    (name,) = os.listdir(lab.work)
    assert re.fullmatch(rf"sh-{process.pid}-{socket.gethostname()}-3-7-%-[\d-]+\.pftrace", name)


def test_only_the_chosen_categories_are_recorded(lab):
    lab.record(lab.program("stacks"), events="io,lock", min_wait_time=0)
    assert set(lab.column("select category from slice")) - {"libtrace", "finding"} == {
        "io", "lock", "process"}


def test_paused_records_nothing(lab):
    lab.record(lab.program("stacks"), paused=1, min_wait_time=0)
    assert not lab.sql("select name from slice where category in ('heap', 'io', 'lock', 'wait')")


def test_the_time_offset_shifts_the_timeline(lab):
    def first_timestamp(**settings):
        lab.record(lab.program("stacks"), **settings)
        return int(lab.column("select min(ts) from slice")[0])

    shifted = first_timestamp(time_offset="100000s")
    assert 90000e9 < shifted - first_timestamp() < 100000e9


def test_run_applies_flags_and_passes_on_the_status(lab):
    flags = ["--min-heap-size", "30k", "--min-wait-time=0", "--quiet"]
    outcome = lab.run(lab.launched(*flags, "--", lab.program("ending"), "exit"))
    assert (outcome.status, outcome.stderr) == (3, "")
    assert lab.sql(f"select name, {arg('bytes')} from slice where {arg('bytes')} > 0") == [
        ["write", "5"]]


def test_run_leaves_the_programs_flags_and_streams_alone(lab):
    process = lab.start(lab.launched("sh", "-c", 'cat; echo "$1" >&2', "sh", "--quiet"))
    process.stdin.write("input")
    outcome = lab.finish(process)
    assert outcome.own == (0, "input", ["--quiet"]) and outcome.said


def test_run_passes_on_a_signal(lab):
    process = lab.start_until_ready(lab.launched(lab.program("ending"), "wait"))
    process.terminate()
    assert process.wait(PATIENCE_S) == -signal.SIGTERM
    lab.await_trace()
    assert lab.leaks()["leak_before_end"] == 20000


@pytest.mark.parametrize("flag", ["--min-heap-size=lots", "--stack-depth=257", "--no-such-flag"])
def test_run_refuses_a_bad_flag(lab, flag):
    outcome = lab.run(lab.launched(flag, "touch", "ran"))
    assert outcome.status == 2 and len(outcome.lines_with(flag.split("=")[0])) == 1
    assert not os.listdir(lab.work) and not lab.recordings()


def test_run_names_a_missing_program(lab):
    outcome = lab.run(lab.launched("./missing"))
    assert outcome.status in (2, 127) and len(outcome.lines_with("./missing")) == 1
    assert not lab.recordings()


def test_run_starts_a_new_root_inside_a_traced_tree(lab):
    inner = lab.work / "inner.pftrace"
    lab.record("sh", "-c", f"{lab.command} run --output {inner} {lab.program('ending')} return; :")
    assert str(lab.work / "last") in lab.files(inner)
    assert str(lab.work / "last") not in lab.files()


def test_a_switch_with_a_value_is_named(lab):
    outcome = lab.run([lab.command, "report", "--json=1"])
    assert (outcome.status, outcome.said) == (2, ["libtrace: --json takes no value"])


def test_running_out_of_memory_is_one_line_and_not_a_failed_gate(lab):
    need_commands("prlimit")
    lab.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=50000", min_wait_time=0)
    outcome = lab.run(["prlimit", "--data=2000000", lab.command, "export", "--format=chrome",
                       lab.trace])
    assert outcome.own == (2, "", []) and len(outcome.lines_with("out of memory")) == 1
