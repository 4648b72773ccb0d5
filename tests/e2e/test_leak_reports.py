"""What the summary, the report, the gates and `diff` make of a scan, and of the lack of one."""
import json
import re

import pytest

from harness.lab import ROOT

CASES = ROOT / "tests" / "cases"
# Its child does all the work, and is too short to be worth a scan.
HOARDER = """
#include <string.h>
#include "tests/cases/case.h"
void *kept[4000];
int main(UNUSED int count, char **words)
{
    pid_t child = fork();
    if (child)
        return reap(child, 0), 0;
    for (int i = 0; i < 4000; i++)
        memset(kept[i] = malloc(atoi(words[1])), 1, atoi(words[1]));
}
"""


def build(lab, name, *flags):
    (source,) = CASES.glob(f"*/{name}.c")
    lab.compile(source, "-o", name, *flags)
    return f"./{name}"


def report(lab, *flags):
    return lab.sanitized("report", *flags, lab.trace)


def gates(lab, *flags):
    return [report(lab, "--fail-on", kind, *flags).status for kind in ("leak", "growth", "any")]


def test_a_lost_block_shows_everywhere(lab):
    summary = lab.record(build(lab, "lost_on_error_path")).said
    assert summary[0].startswith("libtrace: LEAK  load_section lost_on_error_path.c:")
    assert summary[2].endswith("; 2.9 KB lost, 1.0 MB still reachable")
    result = lab.report()
    assert [(finding["bytes"], finding["unreachable"]) for finding in result["findings"]] == [
        (3000, True)]
    assert [(site["function"], site["unreachable_bytes"], site["allocations"])
            for site in result["top"]["unreachable"]] == [("load_section", 3000, 50)]
    folded = lab.sanitized("export", "--format=folded", "--profile=unreachable", lab.trace)
    assert folded.stdout.endswith(";load_section 3000\n")
    assert "Resident memory" in report(lab, "--all").stdout
    assert gates(lab) == [1, 0, 1]


def test_the_summary_leaves_out_a_small_leak_without_a_line(lab):
    outcome = lab.record(build(lab, "lost_on_error_path", "-g0"))
    assert outcome.lines_with("2.9 KB lost") and not outcome.lines_with("LEAK")
    lines = report(lab).stdout.splitlines()
    assert lines[0] == "Only small leaks in code without source lines."
    assert "LEAK" not in "".join(lines)
    assert lines.count("  lost_on_error_path: 2.9 KB in 1 place, from load_section") == 1
    for flags in ["--all"], ["--stacks", "--top", "0"]:
        assert "LEAK        load_section  2.9 KB" in report(lab, *flags).stdout
    assert [finding["function"] for finding in lab.report()["findings"]] == ["load_section"]


@pytest.mark.parametrize("case, function, statuses", [
    ("lost_on_error_path", "load_section", [1, 0, 1]), ("slow_leak", "track_retry", [1, 1, 1])])
def test_a_leak_suppression_hides_both_kinds(lab, case, function, statuses):
    lab.record(build(lab, case), leaks="all")
    assert gates(lab) == statuses
    path = lab.work / "known.supp"
    path.write_text(f"leak:{function}\n")
    assert gates(lab, "--suppressions", path) == [0, 0, 0]
    assert json.loads(report(lab, "--json", "--suppressions", path).stdout)["top"][
        "unreachable"] == []


def test_without_a_scan_nothing_says_that_nothing_is_lost(lab):
    outcome = lab.record(build(lab, "lost_on_error_path"), leaks="off")
    for text in outcome.stderr, report(lab).stdout:
        assert "not scanned: --leaks is off" in text and "reachable" not in text
    heap = lab.report()["processes"][0]["heap"]
    assert (heap["unreachable_bytes"], heap["allocator_free_bytes"]) == (None, None)
    assert gates(lab) == [2, 0, 0]
    assert report(lab, "--fail-on", "any,leak").lines_with("--leaks is off")


@pytest.mark.parametrize("block_bytes, statuses", [(5000, [2, 0, 0]), (40000, [2, 2, 0])])
def test_a_rising_process_that_was_passed_over_gets_a_note(lab, block_bytes, statuses):
    (lab.work / "hoarder.c").write_text(HOARDER)
    lab.compile(lab.work / "hoarder.c", "-o", "hoarder")
    assert lab.record("./hoarder", block_bytes).lines_with("--leaks all would tell")
    assert gates(lab) == statuses
    lab.trace.unlink()
    assert not lab.record("./hoarder", block_bytes, leaks="all").lines_with("--leaks all")
    assert gates(lab) == [0, 0, 0]


def test_diff_compares_what_is_lost_only_between_scans(lab):
    def record(name, command, **settings):
        lab.record(command, **settings)
        return lab.trace.rename(lab.output_dir / f"{name}.pftrace")

    program = build(lab, "lost_on_error_path")
    clean, lost = record("clean", "true"), record("lost", program)
    unscanned = record("unscanned", program, leaks="off")
    diff = json.loads(lab.sanitized("diff", "--json", clean, lost).stdout)
    assert diff["totals"]["unreachable_bytes"] == {"before": 0, "after": 3000, "change": 3000}
    assert [site["function"] for site in diff["sites"] if "unreachable_bytes" in site] == [
        "load_section"]
    outcome = lab.sanitized("diff", "--json", "--fail-over", "0", unscanned, lost)
    assert (outcome.status, json.loads(outcome.stdout)["totals"]["unreachable_bytes"]) == (0, None)


def test_the_first_line_names_the_longest_lived_program_that_was_not_checked(lab):
    script = f"sh -c 'kill -9 $$'; env {lab.program('loser')} nap term; :"
    summary = lab.record("bash", "-c", script).said
    result = lab.report()
    names = {process["id"]: process["name"] for process in result["processes"]}
    assert [names[entry["process"]] for entry in result["unchecked"]] == ["sh", "loser"]
    pid = result["unchecked"][1]["pid"]
    words = (f"findings, but leaks were not checked in loser (pid {pid}) and 1 other process: "
             "it was killed by a signal; try --leaks all")
    assert summary[0] == f"libtrace: no {words}"
    assert report(lab).stdout.startswith(f"No {words}.\n")
    assert gates(lab) == [2, 0, 0]


def test_findings_come_before_what_was_not_checked(lab):
    lab.record("bash", "-c", f"sh -c 'kill -9 $$'; exec {build(lab, 'lost_on_error_path')}")
    text = report(lab).stdout
    assert text.startswith("LEAK ")
    assert re.search(r"^leaks were not checked in sh .*; take a `libtrace snapshot`", text, re.M)


def test_no_findings_is_bare_once_all_is_checked(lab):
    lab.record("env", "true")
    assert report(lab).stdout.startswith("No findings.\n") and lab.report()["unchecked"] == []
