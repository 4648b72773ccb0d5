"""`libtrace report` and the findings in the summary, as a user meets them."""
import json
import os
import pty
import re
import subprocess
import termios

import pytest

from harness.lab import ENVIRONMENT, ROOT

MYSTERIES = ROOT / "tests" / "cases" / "mysteries"
CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f]")


def record_mystery(lab, name):
    lab.must(["cc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}", MYSTERIES / f"{name}.c",
              "-o", name])
    return lab.record(f"./{name}")


def report(lab, *flags):
    return lab.sanitized("report", *flags, lab.trace)


def kinds(lab, *flags):
    outcome = report(lab, "--json", *flags)
    assert outcome.status == 0, outcome.stderr
    return [finding["kind"] for finding in json.loads(outcome.stdout)["findings"]]


def on_terminal(lab, columns, **variables):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    environment = {**ENVIRONMENT, "TERM": "xterm", "COLUMNS": "", "NO_COLOR": "", **variables}
    output = b""
    with subprocess.Popen([lab.command, "report", "--stacks", lab.trace], stdout=theirs,
                          env=environment), open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        with pytest.raises(OSError):  # How a terminal ends.
            while chunk := terminal.read(65536):
                output += chunk
    return output.decode()


def test_the_summary_and_both_reports_name_the_culprit(lab):
    summary = record_mystery(lab, "killed_worker").said
    source = (MYSTERIES / "killed_worker.c").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if "malloc(sizeof *s)" in text)
    (finding,) = lab.report()["findings"]
    assert [finding[key] for key in ("kind", "function", "file", "line")] == [
        "growth", "remember_session", "killed_worker.c", line]
    assert finding["bytes"] == pytest.approx(24000 * 2016, rel=0.1)
    assert finding["stacks"][0][:2] == ["remember_session", "worker_main"]
    assert summary[0].startswith(f"libtrace: GROWTH  {finding['message']}")
    assert report(lab).stdout.startswith(f"GROWTH      {finding['message']}")


def test_pid_selects_one_process(lab):
    record_mystery(lab, "killed_worker")
    parent, *workers = lab.report()["processes"]
    (killed,) = (worker for worker in workers if worker["end"] == "signal")
    assert kinds(lab, "--pid", killed["pid"]) == ["growth"]
    selected = json.loads(report(lab, "--json", "--pid", parent["pid"]).stdout)
    assert (selected["findings"], selected["processes"]) == ([], [parent])
    assert selected["top"]["peak"][0]["function"] == "load_templates"
    assert "remember_session" not in report(lab, "--pid", parent["pid"]).stdout


def test_rankings_follow_top_and_stacks(lab):
    record_mystery(lab, "chatty_io")
    top = json.loads(report(lab, "--json", "--top", "100").stdout)["top"]
    calls = {(site["function"], site["call"]): site["calls"] for site in top["io"]}
    assert (calls["log_field", "write"], calls["load_settings", "fopen"]) == (12000, 3000)
    assert len(json.loads(report(lab, "--json", "--top", "2").stdout)["top"]["io"]) == 2
    assert "I/O by call site" not in report(lab, "--top", "0").stdout
    assert "handle_request" not in report(lab, "--top", "0").stdout
    assert "handle_request" in report(lab, "--top", "0", "--stacks").stdout


def test_fail_on_is_a_gate(lab):
    record_mystery(lab, "chatty_io")
    for chosen, status in ("growth,deadlock", 0), ("growth, REOPEN", 1), ("any", 1):
        assert report(lab, "--fail-on", chosen).status == status
    for flags in ["--fail-on", "leaks"], ["--fail-on", ""], ["--top", "-1"], ["--pid", "1"]:
        outcome = report(lab, *flags)
        assert (outcome.status, outcome.stdout, len(outcome.said)) == (2, "", 1)
    lab.trace.write_bytes(lab.trace.read_bytes()[:-20])
    assert report(lab, "--fail-on", "deadlock").status == 2


def test_suppressions_as_people_save_them(lab):
    record_mystery(lab, "killed_worker")
    path = lab.work / "known.supp"
    for text, suppressed in {
        b"leak:remember_session": True,
        b"\xef\xbb\xbf# known\r\n\r\n  leak: worker_main  # a caller\r\n": True,
        b"leak:other\rLeak:^remember*sion$\r": True,
        b"leak:killed_worker.c\n": True,
        b"growth:remember_session(long)\n": True,
        b"": False,
        b"#leak:remember_session\n": False,
        b"leak:^session\nleak:remember$\nleak:remember?session\nleak:remember(long)\n": False,
        b"peak:remember_session\n": False,
    }.items():
        path.write_bytes(text)
        assert ("growth" not in kinds(lab, "--suppressions", path)) == suppressed, text

    path.write_text("leak:remember_session\n")
    outcome = report(lab, "--json", "--suppressions", path, "--fail-on", "any")
    result = json.loads(outcome.stdout)
    assert outcome.status == 0 and result["suppressed_bytes"] > 40e6
    assert "remember_session" not in [site["function"] for site in result["top"]["leaked"]]

    for text, cause in {b"leak:a\nremember_session\n": "known.supp:2", b"leak:\n": "known.supp:1",
                        b"race:a\n": "known.supp:1", "leak:a\n".encode("utf-16"): "UTF-16"}.items():
        path.write_bytes(text)
        outcome = report(lab, "--suppressions", path)
        assert outcome.status == 2 and len(outcome.lines_with(cause)) == 1


def test_the_report_fits_a_terminal(lab):
    record_mystery(lab, "fd_leak")
    assert "\033[1;31mFD-LEAK" in on_terminal(lab, 100)
    plain = on_terminal(lab, 72, NO_COLOR="1", LC_ALL="C.UTF-8")
    assert "\033" not in plain and "█" in plain
    assert max(map(len, plain.splitlines())) <= 72
    assert report(lab).stdout.isascii() and "\033" not in report(lab).stdout


def test_a_path_stays_text(lab):
    name = b"a\x1b[2J\xc2\x9b\n\tb\xff"
    script = f"for i in range(5000): f = open({name!r}, 'ab'); f.write(b'x'); f.close()"
    summary = lab.record("/usr/bin/python3", "-c", script).stderr
    text = report(lab, "--top", "1000").stdout
    for output in summary, text:
        assert "a?[2J???b�" in output and not CONTROL.search(output)
    assert lab.files()[f"{lab.work}/{name.decode(errors='replace')}"]["opens"] == 5000


def titles(text):
    return [block.splitlines()[0] for block in text.split("\n\n")[2:]]


def test_findings_come_first_then_the_time_and_the_memory(lab):
    record_mystery(lab, "killed_worker")
    text = report(lab).stdout
    assert re.match(r"GROWTH .*\n( .*\n)* +Free this memory.*\n\ntime: .*\nheap: ", text)
    shown = [title for title in titles(text)
             if title != "Programs" and "waited for" not in title]
    assert shown[0].startswith("Where the") and re.match("Heap at|Live at|Lost", shown[1])


def test_a_tree_is_summed_by_program_first(lab):
    lab.record("sh", "-c", "for i in 1 2 3 4 5 6 7; do /bin/true; done")
    text = report(lab).stdout
    # The critical path comes before it if enough of that lies in the children.
    tables = [title for title in titles(text) if "waited for" not in title]
    assert tables[0] == "Programs" and re.search(r" 7 +[\d.]+ [KM]B  true\n", text)
    assert "; 8 processes, " in text and " and 3 more\n" in text


def test_trivial_tables_are_left_out_unless_asked_for(lab):
    lab.record(lab.program("scale"), "rounds", "1")
    assert not re.search("Heap at|Live at|Lost|Resident|by size", str(titles(report(lab).stdout)))
    assert titles(report(lab).stdout)[-1].endswith("--all shows them.")
    assert "Heap at its peak" in titles(report(lab, "--all").stdout)


def test_lines_wrap_between_figures_at_any_width(lab):
    lab.record(lab.program("titled"), "worker", "file", leaks="all")
    whole = report(lab, "--top", "0").stdout
    for columns in range(60, 81):
        text = lab.must(["env", f"COLUMNS={columns}", lab.command, "report", "--top", "0",
                         lab.trace]).stdout
        assert text.split() == whole.split() and max(map(len, text.splitlines())) <= columns
        assert not re.search(r" (~?[\d,.]*\d|pid)\n", text)
        assert re.findall(r"^\S+", text, re.M) == re.findall(r"^\S+", whole, re.M)
