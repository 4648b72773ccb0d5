"""libtrace.h: each call, judged in Perfetto or in the format's own reader."""
import json
import re

import pytest

from harness.lab import ROOT
from harness.needs import need_commands, unshare
from harness.perfetto import arg

SOURCE = ROOT / "tests" / "e2e" / "programs" / "annotated.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
COUNTER = """select value from counter c join counter_track t on t.id = c.track_id
             where t.name = '{}' order by ts"""


def build(lab, compiler, *flags):
    need_commands(compiler)
    language = ["-x", "c++", "-std=c++11"] if "++" in compiler else ["-std=c99"]
    lab.must([compiler, *language, *STRICT, "-D_GNU_SOURCE", f"-I{ROOT}", "-pthread", SOURCE,
              "-o", "built", *flags])
    return lab.work / "built"


def user_slices(lab, columns="name"):
    return lab.sql(f"select {columns} from slice where category = 'user' order by ts, depth")


def zone_counts(report):
    return {zone["name"]: zone["count"] for zone in report["zones"]}


@pytest.mark.parametrize("compiler,flags", [
    ("gcc", "-O0 -fno-pie -no-pie"), ("gcc", "-O2 -fpie -pie"), ("clang", "-O2 -fno-pie -no-pie"),
    ("g++", "-O2"), ("clang++", "-O0")])
def test_it_builds_cleanly_and_works_with_and_without_the_library(lab, compiler, flags):
    program = build(lab, compiler, *flags.split())
    assert lab.must([program, "zones"]).stdout == "0 0\n"
    lab.must([program, "untraced"])
    assert lab.record(program, "zones").stdout == "1 1\n"
    assert zone_counts(lab.report()) == {"outer": 1, "step": 3, "work": 3, "made 0": 1, "made 1": 1}


@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
def test_it_can_be_compiled_out(lab, compiler):
    program = build(lab, compiler, "-O1", "-DLIBTRACE_DISABLE")
    assert lab.record(program, "zones").stdout == "0 0\n"
    assert b"outer" not in program.read_bytes()


def test_it_works_in_a_shared_library(lab):
    library = build(lab, "gcc", "-shared", "-fPIC").rename(lab.work / "libannotated.so")
    lab.must(["gcc", library, "-o", "host"])
    assert lab.record("./host", "zones").stdout == "1 1\n"


def test_linking_is_like_preloading(lab):
    folder = lab.library.parent
    program = build(lab, "gcc", f"-L{folder}", f"-Wl,-rpath,{folder}", "-ltrace")
    assert lab.must(["env", *lab.settings(), program, "zones"]).stdout == "1 1\n"
    assert zone_counts(lab.report())["step"] == 3


def test_zones_instants_and_counters(lab):
    lab.record(lab.program("annotated"), "zones", min_wait_time="1s")
    steps = [row for i in (-1, 0, 1) for row in (["step", "1", str(i)], ["work", "2", "1000"])]
    assert user_slices(lab, f"name, depth, coalesce({arg('instance')}, {arg('flops')}, '-')") == [
        ["outer", "0", "-"], *steps, ["made 0", "1", "-"], ["made 1", "1", "-"], ["mark", "1", "7"]]
    line = SOURCE.read_text().splitlines().index('    LIBTRACE_ZONE("outer");') + 1
    assert user_slices(lab, f"{arg('file')}, {arg('line')}, {arg('function')}")[0] == [
        "tests/e2e/programs/annotated.c", str(line), "zones"]
    assert list(map(float, lab.column(COUNTER.format("sum")))) == [0.5, 1, 1.5]
    assert list(map(float, lab.column(COUNTER.format("level")))) == [-2.25]
    durations = lab.column("select dur from slice where name = 'work' order by ts")
    rates = list(map(float, lab.column(COUNTER.format("FLOP/s"))))
    assert rates == pytest.approx([x for ns in durations for x in (1000e9 / int(ns), 0)])

    zones = {zone["name"]: zone for zone in lab.report()["zones"]}
    assert zones["work"]["flops"] == 3000
    assert zones["work"]["total_ns"] == pytest.approx(sum(map(int, durations)), abs=10)
    assert zones["step"]["self_ns"] == pytest.approx(
        zones["step"]["total_ns"] - zones["work"]["total_ns"], abs=10)


def test_the_category_can_be_left_out(lab):
    lab.record(lab.program("annotated"), "zones", events="wait")
    assert user_slices(lab) == [] and lab.report()["zones"] == []


def test_events_at_given_times_and_identity(lab):
    now = int(lab.record(lab.program("annotated"), "given").stdout) + 1_000_000
    assert lab.sql(f"""select s.name, category, ts - {now}, dur, depth from slice s
                       join track t on t.id = track_id
                       where t.name = 'GPU queue' order by ts""") == [
        ["frame", "gpu", "1000", "3000", "0"], ["kernel", "gpu", "2000", "500", "1"]]
    assert lab.sql(f"""select category, ts - {now}, dur, thread.name, process.name from slice s
                       join thread_track t on t.id = track_id join thread using (utid)
                       join process using (upid) where s.name = 'mine'""") == [
        ["user", "10", "20", "a name much longer than comm", "annotated (rank 3)"]]
    assert lab.sql(COUNTER.format("depth").replace("value", f"ts - {now}, value")) == [
        ["3000", "1.5"]]


def test_misuse_does_no_harm(lab):
    outcome = lab.record(lab.program("annotated"), "misuse")
    assert zone_counts(lab.report()) == {"around jump": 1, "jumped": 1, "scope": 1, "(null)": 1,
                                         "deep": 256, "threaded": 2000, "around fork": 1}
    assert outcome.lines_with("256 deep")
    depth = dict(lab.sql("select name, depth from slice where name in ('usleep', '(null)')"))
    assert depth == {"usleep": "1", "(null)": "1"}
    assert lab.column("select dur from slice where name = 'killed'") == ["-1"]
    assert sorted(map(float, lab.column(COUNTER.format("shared")))) == list(range(1, 2001))
    assert (lab.work / "child.txt").read_text().startswith("libtrace:")


def test_an_exception_ends_zones(lab):
    lab.record(build(lab, "g++", "-O2"), "exception")
    assert user_slices(lab, "name, depth, dur >= 0") == [
        ["thrown", "0", "1"], ["left open", "1", "1"], ["caught", "0", "1"]]


def test_captures(lab):
    lab.record(lab.program("annotated"), "captures", paused=1)
    assert [name for name, in user_slices(lab)] == [
        "first", "one", "second", "two", "second", "two"]
    assert lab.leaks() == {"phase": 80000}
    assert lab.report()["processes"][0]["heap"]["peak_bytes"] == 900000

    saved = json.loads((lab.work / "second.json").read_text())
    asked = json.loads(lab.must([lab.command, "report", "--json", "--capture", "second",
                                 lab.trace]).stdout)
    for report in saved, asked:
        assert zone_counts(report) == {"two": 2}
        assert [file["path"] for file in report["files"]] == [str(lab.work / "two")]
        heap = report["processes"][0]["heap"]
        assert (heap["allocations"], heap["peak_bytes"], heap["leaked_bytes"]) == (4, 500000, 80000)


def test_discard(lab):
    lab.record(lab.program("annotated"), "discard")
    assert user_slices(lab) == [["kept"]]
    report = lab.report()
    heap = report["processes"][0]["heap"]
    assert (heap["allocations"], heap["peak_bytes"], heap["leaked_bytes"]) == (2, 50000, 40000)
    assert zone_counts(report) == {"kept": 1} and list(lab.files()) == [str(lab.work / "kept")]


@pytest.mark.parametrize("as_pid_one", [False, True])
def test_results_while_running(lab, as_pid_one):
    start = unshare("--pid", "--fork", "--mount-proc") if as_pid_one else []
    outcome = lab.must([*start, *lab.preloaded(lab.program("annotated"), "results")])
    moved = lab.work / "moved-annotated.pftrace"
    assert outcome.stdout.splitlines() == [str(lab.trace), str(moved)]
    assert not lab.trace.exists() and zone_counts(lab.report(moved)) == {"saved": 1, "more": 5}

    saved = [lab.work / "all" / name for name in
             ("trace.pftrace", "trace.json", "report.json", "summary.txt", "memory.json")]
    assert {path.stat().st_mode & 0o777 for path in saved} == {0o600}
    rendered = [lab.work / f"rendered{number}" for number in range(5)]
    for files, fillers in (saved, "0"), (rendered, "5000"):
        for timeline in files[:2]:
            assert lab.perfetto.query(timeline, "select sum(name = 'saved'), sum(name = 'filler') "
                                                "from slice")[0] == [["1", fillers]]
        assert zone_counts(json.loads(files[2].read_text()))["saved"] == 1
        assert "allocations" in files[3].read_text()
        assert json.loads(files[4].read_text())["processes"]


def test_an_output_named_json_is_in_chromes_format(lab):
    lab.trace = lab.output_dir / "trace.json"
    lab.record(lab.program("annotated"), "zones")
    assert json.loads(lab.trace.read_text())["traceEvents"]
    assert lab.column("select count(*) from slice where name = 'step'") == ["3"]


def test_the_manuals_example(lab):
    (example,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "header.md").read_text(), re.S)
    (lab.work / "example.c").write_text(example)
    lab.must(["cc", "-std=c99", *STRICT, f"-I{ROOT / 'preload'}", "example.c", "-o", "example"])
    assert lab.record("./example").stdout == lab.must(["./example"]).stdout == "825\n"
    report = json.loads((lab.work / "solve.json").read_text())
    assert zone_counts(report) == {"step": 10, "dot": 10}
