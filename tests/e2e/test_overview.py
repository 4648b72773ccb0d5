"""What a person who only opens the trace sees: the Overview, titles, and tracks that say what they
are."""
import json
import re
import shutil

import pytest

from harness.decode import tracks
from harness.lab import ROOT, eventually
from harness.needs import need_commands
from harness.perfetto import arg
from harness.timeline import timeline

TITLED = ROOT / "tests" / "e2e" / "programs" / "titled.c"
OVERVIEW = """select category, name, ts, dur from slice where category in ('finding', 'process')
              order by 1, 2, 3"""
# Quotes, an escape sequence, line ends, C1 and right-to-left controls, and bytes that are no UTF-8.
ODD = b"o'd\"d\\;%s\x1b[2J\r\n\t\xc2\x9b\xe2\x80\xae\xff\xc3"
ODD_AS_DATA = ODD.decode(errors="replace")
ODD_AS_TEXT = "o'd\"d\\;%s?[2J?????\ufffd\ufffd"
CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e]")


def overview(lab, trace=None):
    return lab.perfetto.query(trace or lab.trace, OVERVIEW)[0]


def names(rows, category):
    return [row[1] for row in rows if row[0] == category]


def headlines(lab, trace=None):
    return sorted(f"{finding['kind'].upper()}  {finding['message']}"
                  for finding in lab.report(trace)["findings"])


def record_worker(lab, program=None):
    return lab.record(program or lab.program("titled"), "db: writer", "file", leaks="all")


def test_the_overview_has_the_reports_findings_and_processes(lab):
    summary = record_worker(lab).said
    rows = overview(lab)
    assert names(rows, "finding") == headlines(lab)
    assert names(rows, "finding") == sorted(line.removeprefix("libtrace: ") for line in summary[:2])
    assert names(rows, "process") == ["db: writer", "titled db: writer file"]
    keys = "kind", "function", "file", "line", "message"
    assert sorted(lab.sql(f"select {', '.join(map(arg, keys))} from slice "
                          "where category = 'finding'")) == sorted(
        [str(finding[key]) for key in keys] for finding in lab.report()["findings"])
    assert lab.sql(f"select {arg('pid')}, {arg('status')}, ts, dur from slice "
                   "where category = 'process' order by ts") == [
        [str(process[key]) for key in ("pid", "status", "start_ns", "duration_ns")]
        for process in lab.report()["processes"]]


def test_it_survives_merge_and_chromes_format(lab):
    record_worker(lab)
    first = lab.trace.rename(lab.work / "first.pftrace")
    lab.record("sleep", "0")
    assert lab.sanitized("merge", first, lab.trace, "-o", "both.pftrace").status == 0
    merged = overview(lab, lab.work / "both.pftrace")
    assert names(merged, "finding") == headlines(lab, first)
    assert names(merged, "process") == ["db: writer", "sleep 0", "titled db: writer file"]
    assert lab.sanitized("export", "--format=chrome", "both.pftrace", "-o", "both.json").status == 0
    assert overview(lab, lab.work / "both.json") == merged


def test_symbolize_gives_the_findings_their_names(lab):
    need_commands("strip")
    symbols = lab.new_folder("symbols")
    lab.compile(TITLED, "-Wl,--build-id", "-o", symbols / "titled")
    lab.must(["strip", symbols / "titled", "-o", "titled"])
    record_worker(lab, "./titled")
    before = overview(lab)
    assert "titled.c" not in str(before)
    assert lab.sanitized("symbolize", lab.trace, "--debug-dir", symbols).status == 0
    after = overview(lab)
    assert names(after, "finding") == headlines(lab)
    assert [name.split()[1] for name in names(after, "finding")] == ["forget_to_close", "lose"]
    assert [row for row in after if row[0] == "process"] == [
        row for row in before if row[0] == "process"]


def test_a_snapshot_has_an_overview_and_no_exit(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("titled"), "db: writer", "file"))
    for leaks in "off", "all":
        summary = lab.must([lab.command, "snapshot", process.pid, "--leaks", leaks, "-o",
                            "now.pftrace"]).stderr
        text = lab.must([lab.command, "report", "--all", "now.pftrace"]).stdout
        assert "live now" in summary and "Live now" in text
        assert not re.search(r"exit|\bend(ed)?\b", summary + text, re.I)
    snapshot = lab.work / "now.pftrace"
    rows = overview(lab, snapshot)
    assert names(rows, "finding") == headlines(lab, snapshot) and len(rows) == 4
    assert names(rows, "process") == ["db: writer", "titled db: writer file"]
    assert lab.perfetto.query(snapshot, f"""select distinct {arg('end')}, {arg('status')} from slice
        where category = 'process' or name = 'process end'""") == [[["running", ""]]]


def test_small_leaks_without_source_leave_the_first_screen_free(lab):
    (lab.work / "many.c").write_text(
        "#include <stdlib.h>\nvoid *volatile sink;\n"
        + "".join(f"void lose{n}(void) {{ sink = malloc({n}00); }}\n" for n in range(1, 9))
        + "int main(void) {" + "".join(f"lose{n}();" for n in range(1, 9)) + "sink = 0; }")
    lab.compile(lab.work / "many.c", "-O0", "-g0", "-o", "many")
    lab.record("./many")
    count = len(lab.report()["findings"])
    assert count > 5 and lab.sql("""select count(*), count(distinct track_id), max(dur) from slice
                                    where category = 'finding'""") == [[str(count), "1", "0"]]
    text = lab.must([lab.command, "report", lab.trace]).stdout
    assert "LEAK" not in text and f" in {count} places" in text
    expected = timeline(lab, lab.trace).overview
    lab.must([lab.command, "export", "--format=chrome", lab.trace, "-o", "many.json"])
    assert timeline(lab, lab.work / "many.json").overview == expected


def test_a_title_names_the_process_everywhere(lab):
    record_worker(lab)
    report = lab.report()
    assert [(process["name"], process["title"]) for process in report["processes"]] == [
        ("titled", None), ("titled", "db: writer")]
    assert [program["name"] for program in report["programs"]] == ["titled"]
    assert all("[db: writer, pid " in finding["message"] for finding in report["findings"])
    assert lab.column("select name from process where pid order by pid = "
                      f"{report['processes'][1]['pid']}") == ["titled", "db: writer"]
    assert re.search(r" MB  db: writer$", lab.must([lab.command, "report", lab.trace]).stdout, re.M)


def test_a_killed_process_keeps_its_title(lab):
    need_commands("perl")
    process = lab.start_until_ready(lab.preloaded(
        "perl", "-e", "$0 = 'queue: idle'; $| = 1; print qq(ready\\n); <STDIN>"))

    def is_known():
        lab.must([lab.command, "snapshot", process.pid, "-o", "now.pftrace"])
        return lab.report("now.pftrace")["processes"][0]["title"]
    eventually(is_known, "the title")
    process.kill()
    lab.finish(process)
    lab.await_trace()
    assert names(overview(lab), "process") == ["queue: idle"]


@pytest.mark.parametrize("flags", [12, 200])
def test_a_long_command_is_cut_to_what_tells_it_apart(lab, flags):
    for name in "first", "second":
        (lab.work / f"{name}.c").write_text("int x;\n")
    common = " ".join(f"-DSOME_OPTION_{number}=1" for number in range(flags))
    lab.record("sh", "-c", f"for f in first second; do gcc {common} -c $PWD/$f.c -o $f.o; done")
    shown = names(overview(lab), "process")
    assert {"cc1 first.c ...", "cc1 second.c ...", "gcc first.c ...",
            "gcc second.c ..."} <= set(shown)
    assert max(map(len, shown)) < 80
    assert "  cc1 first.c ...\n" in lab.must([lab.command, "report", lab.trace]).stdout


def test_only_the_root_keeps_counters_that_stay_at_zero(lab):
    lab.record("sh", "-c", "/bin/true; /bin/true")
    root = lab.report()["processes"][0]["pid"]
    flat = lab.sql("""select pid, t.name from process_counter_track t join process using (upid)
        left join counter on track_id = t.id group by t.id having ifnull(max(value), 0) = 0""")
    assert {pid for pid, _ in flat} <= {str(root)}
    lab.record("/bin/true")
    assert lab.column("""select max(value) = 0 from counter join counter_track t on t.id = track_id
                         where name = 'Heap bytes'""") == ["1"]


def test_every_track_has_a_description_and_the_overview_is_in_order(lab):
    lab.record("sh", "-c", f"{lab.program('annotated')}; {lab.program('titled')} worker file")
    described = tracks(lab.trace)
    assert all(track["description"][0] for track in described)
    (folder,) = [track for track in described if track["name"] == [b"Overview"]]
    assert not folder["parent"]
    assert sorted({(*track["rank"], *track["name"]) for track in described
                   if track["parent"] == folder["uuid"]}) == [
        (1, b"Findings"), (2, b"Processes"), (3, b"Critical path")]


def test_the_released_categories_and_names_select_the_same_rows(lab):
    """The stored trace is of the same program, from the first release."""
    lab.compile(ROOT / "tests/compat/tiny.c", "-O0", "-o", "tiny")
    lab.record("./tiny", min_wait_time=0, rank=1)
    queries = ("""select category, name, count(*) from slice
                  where category not in ('finding', 'process', 'path') group by 1, 2""",
               "select name from counter_track where name != 'CPU %' order by 1",
               "select name from process where pid",
               "select distinct heap_name from heap_profile_allocation")
    stored = ROOT / "tests/compat/version-1.pftrace"
    assert lab.perfetto.query(lab.trace, *queries) == lab.perfetto.query(stored, *queries)
    keys = "select distinct category, name, key from slice join args using (arg_set_id)"
    now = lab.sql(keys)
    assert [row for row in lab.perfetto.query(stored, keys)[0] if row not in now] == []


def test_odd_titles_and_findings_stay_text(lab):
    """They are in a title, a path, a source file's name, and the program's own name."""
    odd = ODD.decode(errors="surrogateescape")
    escaped = "".join(f"\\{byte:03o}" for byte in ODD)
    source = lab.work / "odd.c"
    source.write_text(f'#line 1 "{escaped}.c"\n{TITLED.read_text()}')
    lab.compile(source, "-o", "titled")
    lab.record("true")
    before = lab.trace.rename(lab.work / "before.pftrace")
    program = shutil.copy(lab.work / "titled", lab.work / f"{odd}x")
    summary = lab.record(program, f"title {odd}", odd, leaks="all").stderr

    def output(*arguments):
        outcome = lab.sanitized(*arguments, lab.trace, *["-o", "out"] * (arguments[0] == "export"))
        assert outcome.status == 0
        return (lab.work / "out").read_text("utf-8") if arguments[0] == "export" else outcome.stdout

    report = output("report", "--all", "--stacks")
    for text in summary, report:
        assert f"[title {ODD_AS_TEXT}, pid " in text and f"/{ODD_AS_TEXT}" in text
    assert f" {ODD_AS_TEXT}.c:" in output("diff", before)
    for text in (summary, report, output("diff", before), output("export", "--format=folded"),
                 lab.must(["env", "COLUMNS=40", lab.command, "report", lab.trace]).stdout):
        # The harness shows a byte that is no UTF-8 as \xNN.
        assert not CONTROL.search(text) and "\\x" not in text
    assert all(re.fullmatch(r"[^;]+(;[^;]+)+ \d+", line) and "d\\;" not in line
               for line in output("export", "--format=folded").splitlines())

    result = json.loads(output("report", "--json"))
    assert result["processes"][1]["title"] == f"title {ODD_AS_DATA}"
    assert {finding["file"] for finding in result["findings"]} == {f"{ODD_AS_DATA}.c"}
    assert f"{lab.work}/{ODD_AS_DATA}" in [file["path"] for file in result["files"]]
    assert json.loads(output("diff", "--json", before))["sites"]
    assert json.loads(output("export", "--format=memory"))["processes"][1]["sites"][0][
        "file"].endswith(f"{ODD_AS_DATA}.c")

    expected = sorted([*headlines(lab), f"title {ODD_AS_DATA}"])
    events = json.loads(output("export", "--format=chrome"))["traceEvents"]
    assert expected == sorted(event["name"] for event in events if event.get("cat") == "finding"
                              or event.get("cat") == "process" and event["name"][:5] == "title")
    stored = lab.column("""select hex(name) from slice
        where category = 'finding' or category = 'process' and name glob 'title*'""")
    assert sorted(bytes.fromhex(name).decode() for name in stored) == expected

    assert lab.sanitized("export", "--format=pprof", lab.trace, "-o", "out").status == 0
    need_commands("protoc")
    (lab.work / "pprof.proto").write_text(
        'syntax = "proto3"; message Profile { repeated string texts = 6; }')
    decoded = lab.must(["sh", "-c", "gzip -d <out | protoc --decode=Profile pprof.proto"])
    assert decoded.stderr == "" and r"\357\277\275.c" in decoded.stdout
