"""Runs each program in tests/cases, and holds its trace against its header (docs/testing.md)."""
import collections
import json
import re
import shlex
import subprocess
import time

import pytest

from harness.glibc import GLIBCS
from harness.lab import PATIENCE_S, ROOT
from harness.needs import need_commands, need_root
from harness.perfetto import LEAKS

CASES = ROOT / "tests" / "cases"
FOLDERS = sorted(path.name for path in CASES.iterdir() if path.is_dir() and path.name != "stress")
ALSO_SAMPLED = "harmless", "safety", "transparency", "leaks", "verdict"
# Rules and sizes do not depend on the C library.
ON_EVERY_GLIBC = *ALSO_SAMPLED, "timeline", "sampling", "sight", "hangs", "attach"
# A script runs many programs, each with a limit of its own.
SCRIPT_PATIENCE_S = 5 * PATIENCE_S
HEADER_VALUES = {
    "exit": r"(signal )?\d+", "kill": r"[\d.]+", "env": r"\w+=.*", "leak": r"\S+ \d+",
    "sql": r".+ => .+", "report": r".+ => .+", "finding": r"none|\S+( \S+)+",
    "except": r"(oldest|newer|newest|aarch64|vm): .+",
    **dict.fromkeys(("about", "flags", "plugin", "truth", "decoys", "note", "harder", "needs",
                     "slow"), r".+")}


def read_header(source):
    header = collections.defaultdict(list)
    for key, value in re.findall(r"^(?://|#) ?([a-z]+): ?(.*)", source.read_text(), re.M):
        assert re.fullmatch(HEADER_VALUES[key], value), f"bad header line: {key}: {value}"
        header[key].append(value)
    return header


def exceptions(source, system):
    """Returns the marks that skip a case on a system, if its header gives a reason."""
    return [pytest.mark.skip(reason=line) for line in read_header(source)["except"]
            if line.startswith(f"{system}:")]


def glibcs_for(source):
    """A script that compiles nothing has only the machine's own, and so has a virtual machine."""
    if source.suffix == ".sh" and ("\ncompile " not in source.read_text()
                                   or "qemu-system" in " ".join(read_header(source)["needs"])):
        return ["own"]
    return GLIBCS if source.parent.name in ON_EVERY_GLIBC else ["own"]


def cases(pattern):
    """Pairs each case with each C library that it runs on."""
    for folder in FOLDERS:
        for source in sorted((CASES / folder).glob(pattern)):
            slow = [pytest.mark.full] * bool(read_header(source)["slow"])
            for glibc in glibcs_for(source):
                yield pytest.param(source, glibc, id=f"{folder}-{source.stem}-{glibc}",
                                   marks=slow + GLIBCS[glibc] + exceptions(source, glibc))


def check_needs(header):
    needs = " ".join(header["needs"]).split()
    if "root" in needs:
        need_root()
    need_commands(*(name for name in needs if name != "root"))


def compile_case(lab, source, header):
    for line in header["plugin"]:
        lab.compile(source, "-shared", "-fPIC", "-o", *shlex.split(line))
    lab.compile(source, "-o", source.stem, *shlex.split(" ".join(header["flags"])))


def run_case(lab, header, command, trace_at_exit=None):
    (ending,) = header["exit"]
    process = lab.start(command)
    if header["kill"]:
        lab.await_hang(process)
        time.sleep(float(header["kill"][0]))  # How long the hang lasts is what some rules judge.
        process.kill()
    if trace_at_exit and ending.isdigit():
        process.wait(PATIENCE_S)
        assert trace_at_exit.exists(), "it exited normally before its trace was written"
    outcome = lab.finish(process)
    assert outcome.status == int(ending.replace("signal ", "-")), outcome
    return outcome.own


def check_trace(lab, header):
    checks = [line.rsplit(" => ", 1) for line in header["sql"]]
    live, *results = lab.perfetto.query(lab.trace, LEAKS, *(sql for sql, _ in checks))
    leaks = {function: size for function, size, _ in live}
    for function, size in map(str.split, header["leak"]):
        assert leaks.get(function, "0") == size, function
    for (sql, expected), rows in zip(checks, results):
        assert "; ".join(" ".join(row) for row in rows) == expected, sql


def blames(finding, functions):
    if finding["kind"] == "deadlock":
        on_stacks = {frame.split("(")[0] for stack in finding["stacks"] for frame in stack}
        return on_stacks.issuperset(functions)
    return (finding.get("function") or "").split("(")[0] == functions[0]


def check_findings(header, findings):
    expected = [line.split() for line in header["finding"] if line != "none"]
    if findings:
        assert findings[0]["kind"] in [kind for kind, *_ in expected], "a false alarm comes first"
    for kind, *functions in expected:
        first = next((finding for finding in findings if finding["kind"] == kind), None)
        assert first and blames(first, functions), findings


def check_report(header, report):
    for selector, expected in (line.rsplit(" => ", 1) for line in header["report"]):
        need_commands("jq")
        selected = subprocess.check_output(["jq", "-r", selector], input=report, text=True)
        assert " ".join(selected.split()) == expected, selector


@pytest.mark.parametrize("source, glibc", [*cases("*.c*")], indirect=["glibc"])
def test_case(lab, source, glibc):
    check_case(lab, source, read_header(source))


@pytest.mark.full
@pytest.mark.parametrize("source", [
    pytest.param(source, id=f"{folder}-{source.stem}")
    for folder in ALSO_SAMPLED for source in sorted((CASES / folder).glob("*.c*"))])
def test_case_with_cpu_samples(lab, source):
    header = read_header(source)
    header["env"].append("LIBTRACE_CPU=1")
    check_case(lab, source, header)


def check_case(lab, source, header):
    check_needs(header)
    compile_case(lab, source, header)
    program = f"./{source.stem}"
    untraced = run_case(lab, header, [program])
    assert run_case(lab, header, lab.preloaded(*header["env"], program), lab.trace) == untraced
    lab.await_trace()
    check_trace(lab, header)

    report = lab.sanitized("report", "--json", lab.trace)
    assert report.status == 0, report.stderr
    findings = json.loads(report.stdout)["findings"]
    if header["finding"]:
        check_findings(header, findings)
    check_report(header, report.stdout)


@pytest.mark.parametrize("source, glibc", [*cases("*.sh")], indirect=["glibc"])
def test_script_case(lab, source, glibc):
    check_script(lab, source)


def check_script(lab, source):
    need_commands("jq")
    check_needs(read_header(source))
    command = ["env", f"TMPDIR={lab.work}", "bash", source, lab.command.parent]
    process = lab.start(command, subprocess.DEVNULL)
    outcome = lab.finish(process, SCRIPT_PATIENCE_S)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
