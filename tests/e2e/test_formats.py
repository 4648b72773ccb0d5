"""`libtrace export`, judged by each format's own reader."""
import gzip
import json
import os
import pty
import re
import struct
import subprocess

import pytest

from harness.lab import ROOT
from harness.needs import need_commands
from harness.timeline import sample_trace, timeline

# What tests/model/sample_model.c holds.
SAMPLE_PROFILES = {
    "leaked": ["helper;main;load;parse 64", "server;[truncated];plugin 100",
               "server;main;load;parse 200"],
    "unreachable": ["server;main;load;parse 200"],
    "peak": ["helper;main;load;parse 64", "server;main;load;parse 1000"],
    "allocated": ["helper;main;load;parse 64", "server;[truncated];plugin 100",
                  "server;main;load;parse 1400"],
    "lock": ["server;main;load;parse 500", "server;main;store 9000"],
    "wait": ["server;[truncated];plugin 70"],
    "io": ["helper;main;store 100", "server;main;load;parse 400"],
}

# Of a recording of version 2.
HEADER_BYTES, STACKS_AT, STACK_BUCKETS, REF_BYTES, SITE_BYTES = 550144, 287976, 1 << 16, 16, 20


def export(lab, name, *flags):
    path = lab.output_dir / f"exported.{name}"
    outcome = lab.sanitized("export", lab.trace, "--format", name, "-o", path, *flags)
    assert (outcome.status, outcome.stdout) == (0, "")
    # One of the sample's processes was killed.
    assert outcome.said == outcome.lines_with("not scanned") == outcome.stderr.splitlines()
    assert bool(outcome.said) == ("unreachable" in flags)
    return path


def pprof(lab, path, *flags):
    need_commands("go")
    outcome = lab.must(["go", "tool", "pprof", *flags, path])
    assert outcome.stderr == ""
    return outcome.stdout


def test_perfetto_shows_tracks_categories_and_the_counters_of_threads(lab):
    slices, flows, counters, _ = timeline(lab, sample_trace(lab))
    assert ("helper (rank 2)", "GPU", "999995000", "1001", "0", "cuda", "kernel", "") in slices
    assert ("server", "server", "1004000000", "21000000", "0", "user", "solve",
            "file=/src/server.c, flops=3000000, function=main, instance=-3, line=91") in slices
    assert [row[0] for row in slices if row[3] == "-1"] == ["helper (rank 2)"]
    assert flows == [("server", "malloc", "1020000000", "server", "lock acquired", "1029999999")]
    assert [float(row[3]) for row in counters if row[1] == "FLOP/s (tid 42)"] == [
        -1e-300, float("inf")]
    assert lab.sql("select name from thread_counter_track") == [["FLOP/s"]]
    assert lab.sql("""select name, sum(size) from heap_profile_allocation join process using (upid)
                      group by upid order by 1""") == [["helper (rank 2)", "64"], ["server", "300"]]


def test_chrome_json_imports_like_the_sample_trace(lab):
    expected = timeline(lab, sample_trace(lab))
    path = export(lab, "chrome")
    assert timeline(lab, path) == expected
    assert path.stat().st_mode & 0o077 == 0, "the sample has captured data"

    document = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert {event["ph"] for event in document["traceEvents"]} == set("BEXiCsfM")
    (node,) = [event["sf"] for event in document["traceEvents"] if event.get("name") == "malloc"]
    names = []
    while node:
        names.append(document["stackFrames"][str(node)]["name"])
        node = document["stackFrames"][str(node)].get("parent")
    assert names == ["parse (server.c:12)", "load (server.c:30)", "main (server.c:90)"]
    assert document["metadata"]["lost_events"] == 11


def test_chrome_json_imports_like_a_real_trace(lab):
    script = f"{lab.program('everything')} | cat; {lab.program('scale')} rounds 2000 >'a\"\\\n\xe9'"
    lab.record("sh", "-c", script, min_wait_time=0, capture_io_size=8)
    expected = timeline(lab, lab.trace)
    assert len(expected.slices) > 6000 and len(expected.flows) >= 6 and expected.counters
    assert timeline(lab, export(lab, "chrome")) == expected


@pytest.mark.parametrize("profile", SAMPLE_PROFILES)
def test_folded_stacks_and_pprof_hold_the_totals(lab, profile):
    sample_trace(lab)
    expected = SAMPLE_PROFILES[profile]
    assert export(lab, "folded", "--profile", profile).read_text().splitlines() == expected

    path = export(lab, "pprof", "--profile", profile)
    assert gzip.decompress(path.read_bytes())
    unit = "ns" if profile in ("lock", "wait") else "B"
    weights = {}
    for sample in pprof(lab, path, "-traces", f"-unit={unit}").split("-----------+")[1:-1]:
        process = re.search(r"process: +(\w+)", sample)[1]
        weight, frames = re.search(rf"(\d+){unit} +(.*)", sample, re.DOTALL).groups()
        line = ";".join([process, *reversed(frames.replace("(inline)", "").split())])
        weights[line] = weights.get(line, 0) + int(weight)
    assert sorted(f"{line} {weight}" for line, weight in weights.items()) == expected


def test_pprof_shows_lines_inlining_counts_and_labels_of_a_real_run(lab):
    lab.record(lab.program("everything"))
    leaked = export(lab, "pprof", "--profile", "leaked")
    top = pprof(lab, leaked, "-top", "-lines", "-unit=B", "-focus=^leak$")
    assert re.search(r" 10000B +\S+ +make_block \S*everything.c:15 \(inline\)", top), top
    assert re.search(r" 2 +\S+ +leak\n", pprof(lab, leaked, "-top", "-sample_index=blocks"))
    tags = pprof(lab, export(lab, "pprof", "--profile", "io"), "-tags", "-focus=^save$")
    assert re.search(rf"600(\.0+)?B .*: {lab.work}/records", tags), tags
    assert ": gate" in pprof(lab, export(lab, "pprof", "--profile", "lock"), "-tags")


def test_folded_stacks_go_to_standard_output_and_survive_any_name(lab):
    program = lab.program("everything").rename(lab.folder / "a;b\nc")
    lab.record(program)
    for flags in [], ["-o", "-"]:
        lines = lab.must([lab.command, "export", lab.trace, "--format=folded", *flags]).stdout
        assert all(re.fullmatch(r"a:b\?c;.+ \d+", line) for line in lines.splitlines())
        assert re.search(r";main;spike;make_block\S* 140000\n", lines)


def test_memory_statistics(lab):
    sample_trace(lab)
    statistics = json.loads(export(lab, "memory").read_text())
    server, helper = statistics.pop("processes")
    assert statistics == {"schema": 1, "partial": False, "allocations": 6, "allocated_bytes": 1564,
                          "leaked_bytes": 364, "peak_bytes": 1000, "estimated": True,
                          "unseen": True}
    assert (helper["rank"], helper["unseen"], len(helper["sites"])) == (2, True, 1)
    assert server["sizes"] == [{"up_to_bytes": 8, "allocations": 2},
                               {"up_to_bytes": None, "allocations": 3}]
    assert [(point["after_ns"], point["live_bytes"]) for point in server["history"]] == [
        (4000000, 600), (8000000, 0), (12000000, 200)]
    assert (server["frees"], server["peak_after_ns"], server["mapped_bytes"]) == (4, 20000000, 4096)
    assert [site["function"] for site in server["sites"]] == ["parse", "main", "plugin"]
    assert server["sites"][0] == {
        "function": "parse", "file": "/src/server.c", "line": 12, "allocations": 3,
        "allocated_bytes": 900, "peak_bytes": 600, "leaked_bytes": 200, "temporary": 1,
        "estimated": False}


def test_a_capture_narrows_the_totals(lab):
    sample_trace(lab)
    assert export(lab, "folded", "--capture=warm").read_text() == "server;main;load;parse 400\n"
    outcome = lab.must([lab.command, "export", lab.trace, "--format=folded", "--capture=warm",
                        "--profile=lock"])
    assert outcome.stdout == "" and outcome.lines_with("nothing for --profile lock")


def test_totals_are_exported_from_a_trace_whose_timeline_is_cut(lab):
    lab.trace.write_bytes(sample_trace(lab).read_bytes()[:-100])
    outcome = lab.must([lab.command, "export", lab.trace, "--format=folded"])
    assert outcome.stdout.splitlines() == SAMPLE_PROFILES["peak"]
    assert outcome.lines_with("cut short")


@pytest.mark.parametrize("flags, words", [
    ([], "needs --format"),
    (["--format=svg"], "not 'svg'"),
    (["--format=pprof", "--profile=gpu"], "not 'gpu'"),
    (["--format=chrome", "--profile=io"], "--profile is for"),
    (["--format=chrome", "--capture=warm"], "--capture is for"),
    (["--format=memory", "--capture=cold"], "'cold'"),
    (["--format=memory", "-o", "missing/out"], "missing/out: No such file"),
    (["--format=memory", "-o", "../output/trace.pftrace"], "both an input and the output"),
    *(([f"--format={name}", "-o", "/dev/full"], "No space left")
      for name in ("chrome", "pprof", "folded", "memory")),
])
def test_bad_use_gets_one_line_and_no_file(lab, flags, words):
    outcome = lab.sanitized("export", sample_trace(lab), *flags)
    (line,) = outcome.stderr.splitlines()
    assert (outcome.status, outcome.stdout) == (2, "") and words in line
    assert not list(lab.work.iterdir())


def test_binary_output_is_kept_off_the_terminal(lab):
    ends = pty.openpty()
    outcome = subprocess.run([lab.command, "export", sample_trace(lab), "--format=pprof"],
                             stdout=ends[1], stderr=subprocess.PIPE, text=True)
    for end in ends:
        os.close(end)
    assert outcome.returncode == 2 and "binary" in outcome.stderr


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_recording_is_recovered_whole(lab, version):
    stored = ROOT / "tests" / "compat" / f"version-{version}.recording.gz"
    (lab.work / "old.recording").write_bytes(gzip.decompress(stored.read_bytes()))
    lab.recover("old.recording")
    report = lab.report()
    (process,) = report["processes"]
    assert not report["partial"]
    assert [process[key] for key in ("name", "rank", "threads", "end")] == ["tiny", 1, 2, "exit"]
    assert lab.files()["/dev/null"]["written_bytes"] == 4
    assert [(zone["name"], zone["flops"]) for zone in report["zones"]] == [("leak", 1000)]
    assert report["top"]["leaked"][0]["leaked_bytes"] == 5000
    assert {"all", "job", "leak", "malloc", "pthread_join", "write"} <= set(
        lab.column("select name from slice"))


def test_a_stored_trace_of_version_2_counts_its_folded_processes(lab):
    lab.trace.write_bytes((ROOT / "tests" / "compat" / "version-2.pftrace").read_bytes())
    report = lab.report()
    assert not report["partial"]
    assert [(program["name"], program["count"]) for program in report["programs"]] == [
        ("sh", 10001)]
    assert len(report["processes"]) + report["folded_processes"] == 10001
    assert lab.files()["/dev/null"]["written_bytes"] == 10000
    assert lab.column("select name from process where name glob '*folded*'") == [
        f"sh ({report['folded_processes']:,} folded)"]


def test_an_interpreted_frame_is_named_by_its_site(lab):
    """The stored recording has a site, its zone's. Every stack's innermost frame becomes that."""
    stored = ROOT / "tests" / "compat" / "version-2.recording.gz"
    data = bytearray(gzip.decompress(stored.read_bytes()))
    site = next(at for at in range(HEADER_BYTES, len(data), REF_BYTES)
                if struct.unpack_from("<I", data, at + 8) == (SITE_BYTES,)
                and struct.unpack_from("<I", data, at + 8 + SITE_BYTES) == (13,))
    for stack in filter(None, struct.unpack_from(f"<{STACK_BUCKETS}I", data, STACKS_AT)):
        struct.pack_into("<Q", data, stack * REF_BYTES + 16, 0xffff << 48 | site // REF_BYTES)
    (lab.work / "edited.recording").write_bytes(data)
    lab.recover("edited.recording")
    leak = lab.report()["top"]["leaked"][0]
    assert (leak["function"], leak["file"], leak["line"]) == ("leak", "tiny.c", 13)
    assert set(lab.leaks()) == {"leak"}


def test_a_stored_trace_of_version_1_opens_whole(lab):
    lab.trace.write_bytes((ROOT / "tests" / "compat" / "version-1.pftrace").read_bytes())
    report = lab.report()
    (process,) = report["processes"]
    assert not report["partial"]
    assert (process["name"], process["rank"], process["threads"]) == ("tiny", 1, 2)
    assert [(file["path"], file["written_bytes"]) for file in report["files"]] == [("/dev/null", 4)]
    assert [(zone["name"], zone["line"], zone["flops"]) for zone in report["zones"]] == [
        ("leak", 13, 1000)]
    folded = export(lab, "folded", "--profile=leaked", "--capture=all").read_text()
    assert ";leak 5000\n" in folded

    stored = timeline(lab, lab.trace)
    assert ("queue", "700", "device", "job") in [(r[1], r[3], r[5], r[6]) for r in stored.slices]
    assert ("level", 2.5) in [(row[1], float(row[3])) for row in stored.counters]
    assert stored.flows
    lab.must([lab.command, "merge", lab.trace, "-o", "rewritten.pftrace"])
    rewritten = timeline(lab, lab.work / "rewritten.pftrace")
    assert rewritten.overview and rewritten._replace(overview=[]) == stored
