"""Runs each program in tests/cases, and holds its trace against its header (docs/testing.md)."""
import collections
import json
import re
import shlex
import time

import pytest

from harness.lab import PATIENCE_S, ROOT
from harness.perfetto import LEAKS

CASES = ROOT / "tests" / "cases"
FOLDERS = "timeline", "transparency", "mysteries"
HEADER_VALUES = {
    "exit": r"(signal )?\d+", "kill": r"[\d.]+", "env": r"\w+=.*", "leak": r"\S+ \d+",
    "sql": r".+ => .+", "finding": r"none|\S+( \S+)+",
    **dict.fromkeys(("about", "flags", "plugin", "truth", "decoys", "note", "harder"), r".+")}


def read_header(source):
    header = collections.defaultdict(list)
    for key, value in re.findall(r"^// ?([a-z]+): ?(.*)", source.read_text(), re.M):
        assert re.fullmatch(HEADER_VALUES[key], value), f"bad header line: {key}: {value}"
        header[key].append(value)
    return header


def compile_case(lab, source, header):
    compiler = "c++" if source.suffix == ".cc" else "cc"
    base = [compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}", source]
    for line in header["plugin"]:
        lab.must([*base, "-shared", "-fPIC", "-o", *shlex.split(line)])
    lab.must([*base, "-o", source.stem, *shlex.split(" ".join(header["flags"]))])


def run_case(lab, header, command, trace_at_exit=None):
    (ending,) = header["exit"]
    process = lab.start(command)
    if header["kill"]:
        time.sleep(float(header["kill"][0]))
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


@pytest.mark.parametrize("source", [
    pytest.param(source, id=f"{folder}-{source.stem}")
    for folder in FOLDERS for source in sorted((CASES / folder).glob("*.c*"))])
def test_case(lab, source):
    header = read_header(source)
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
