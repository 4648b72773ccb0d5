"""CPU samples and ranges of time, in each command that reads them, and on real programs."""
import base64
import collections
import json
import re

import pytest

from harness.lab import ROOT, WORKLOADS
from harness.needs import need_commands, need_root

PHASES = """
#include <fcntl.h>
#include "tests/cases/compute.h"
NOINLINE void parse(int ms) { COMPUTE(ms); }
NOINLINE void rest(void) { usleep(300000); sink = NULL; }
NOINLINE void render(void) { COMPUTE(100); }
int main(int count, char **words) {
    parse(atoi(words[1]));
    for (int i = 0; count > 2 && i < 5000; i++) access("missing", F_OK);
    rest();
    for (int i = 0; count > 2 && i < 5000; i++) access("absent", F_OK);
    render();
}
"""


@pytest.fixture
def phases(lab):
    (lab.work / "phases.c").write_text(PHASES)
    lab.compile(lab.work / "phases.c", "-o", "phases")
    return "./phases"


def folded_ms(lab, *flags):
    """By innermost function, apart from libc's."""
    times = collections.Counter()
    text = lab.must([lab.command, "export", "--format", "folded", *flags, lab.trace]).stdout
    for stack, ns in (line.rsplit(" ", 1) for line in text.splitlines()):
        times[re.search(r";main;(\w+)|$", stack)[1]] += int(ns) / 1e6
    return times


def middle_of_rest_s(lab):
    return lab.column("""select (ts + dur / 2 - trace_start()) / 1e9 from slice
        where name = 'usleep'""")[0]


def test_profiles_of_cpu_and_wall_time(lab, phases):
    lab.record(phases, "300", cpu=1)
    cpu, wall = folded_ms(lab, "--profile", "cpu"), folded_ms(lab, "--profile", "wall")
    assert 220 < cpu["parse"] < 380 and 50 < cpu["render"] < 150 and cpu["rest"] < 50
    assert wall["parse"] == cpu["parse"] and wall["rest"] > 250
    late = folded_ms(lab, "--profile", "wall", "--from", middle_of_rest_s(lab))
    assert "parse" not in late and late["render"] == cpu["render"]
    assert late["rest"] == pytest.approx(wall["rest"] / 2, rel=0.2)


def test_a_profile_without_samples_says_so(lab, phases):
    lab.record(phases, "10")
    for profile in "cpu", "wall":
        said = lab.must([lab.command, "export", "--format", "folded", "--profile", profile,
                         lab.trace])
        assert said.lines_with("--cpu")


def test_diff_compares_computing_only_if_both_runs_were_sampled(lab, phases):
    for name, ms, cpu in ("short", 50, 1), ("long", 400, 1), ("plain", 50, 0):
        lab.record(phases, ms, cpu=cpu)
        lab.trace.rename(lab.work / name)
    grown = lab.run([lab.command, "diff", "--json", "--fail-over", "50", "short", "long"])
    assert grown.status == 1 and grown.lines_with("computing")
    sites = {row["function"]: row["cpu_ns"] for row in json.loads(grown.stdout)["sites"]}
    assert sites["parse"]["after"] - sites["parse"]["before"] > 250e6
    unknown = lab.must([lab.command, "diff", "--json", "--fail-over", "50", "plain", "long"])
    assert json.loads(unknown.stdout)["totals"]["cpu_ns"] is None


def test_a_range_says_what_the_ring_has_lost_and_keeps_its_samples(lab, phases):
    lab.record(phases, "200", "flood", cpu=1, buffer_size="16K", min_wait_time=0)
    middle = middle_of_rest_s(lab)
    early = json.loads(lab.must([lab.command, "report", "--json", "--to", middle,
                                 lab.trace]).stdout)
    assert early["top"]["cpu"][0]["function"] == "parse" and early["time"] is None
    assert early["range"] == {
        "from_ns": 0, "to_ns": pytest.approx(float(middle) * 1e9, abs=1000),
        "heap_from_ns": pytest.approx(0, abs=lab.report()["duration_ns"] / 4),
        "heap_to_ns": pytest.approx(float(middle) * 1e9, abs=lab.report()["duration_ns"] / 8)}
    assert any("no longer holds" in note["message"] for note in early["notes"])
    assert not early["top"]["peak"] and not early["top"]["allocated"]
    for command in ["diff", lab.trace], ["export", "--format", "chrome"]:
        outcome = lab.must([lab.command, *command, "--to", middle, lab.trace])
        assert outcome.lines_with("no longer holds") and "absent" not in outcome.stdout


@pytest.mark.parametrize("flags, complaint", [
    (["--from", "soon"], "such as 90"), (["--to", "-1"], "such as 90"),
    (["--from", ""], "such as 90"), (["--from", "2", "--to", "1500ms"], "later than"),
    (["--from", "9999"], "past the end"), (["--to", "1", "--capture", "x"], "combined")])
def test_a_bad_range_is_refused(lab, flags, complaint):
    lab.record("true")
    outcome = lab.run([lab.command, "report", *flags, lab.trace])
    assert outcome.status == 2 and outcome.lines_with(complaint) and not outcome.stdout


def test_a_heap_profile_cannot_be_narrowed(lab):
    lab.record("true")
    outcome = lab.run([lab.command, "export", "--format", "folded", "--to", "1", lab.trace])
    assert outcome.status == 2 and outcome.lines_with("cannot be narrowed")


def test_an_old_trace_has_no_budget(lab):
    assert lab.report(ROOT / "tests" / "compat" / "version-1.pftrace")["time"] is None


@pytest.mark.full
def test_gvisor_has_no_scheduler_statistics_and_no_samples(lab):
    """Its timers would interrupt system calls."""
    need_commands("runsc")
    need_root()
    lab.compile(ROOT / "tests" / "cases" / "sampling" / "no_interruptions.c", "-o", "app")
    traced = lab.must(["runsc", f"--root={lab.new_folder('runsc')}", "--network=none",
                       "--ignore-cgroups", "do", f"--cwd={lab.work}", "sh", "-c",
                       f'"$@" && base64 {lab.trace}', "sh",
                       *lab.preloaded("sh", "-c", "sleep 0.1; exec ./app", cpu=1)])
    lab.trace.write_bytes(base64.b64decode(traced.stdout))
    report = lab.report()
    notes = str(report["notes"])
    assert "no scheduler statistics" in notes and "no usable timer" in notes
    assert report["time"]["running_ns"] > 250e6 and not report["top"]["cpu"]


# ---- Against perf, which samples the same run ----

def shares(counts):
    return {name: count / counts.total() for name, count in counts.items()}


def region(module, address):
    """For code without a name. Only a library's addresses are the same for both."""
    return f"{module.split('.so')[0]}+{int(address, 16) // 4096}" if ".so" in module else module


def hottest_by_perf(lab, name):
    text = lab.must(["perf", "report", "-i", "perf.data", "--stdio", "--comm", name, "-n",
                     "--sort", "comm,dso,sym"]).stdout
    rows = re.findall(r"^ +[\d.]+% +(\d+) +(?:\S+ +)?(\S+) +\[\.\] (.*?) *$", text, re.M)
    counts = collections.Counter()
    for count, module, function in rows:
        counts[region(module, function) if function.startswith("0x") else function] += int(count)
    return shares(counts)


def hottest_by_samples(lab, name):
    """By the innermost physical frame, which is all that perf has."""
    counts = collections.Counter()
    text = lab.must([lab.command, "export", "--format", "folded", "--profile", "cpu",
                     lab.trace]).stdout
    for stack, ns in (line.rsplit(" ", 1) for line in text.splitlines()):
        if stack.startswith(name + ";"):
            function, _, address = stack.rsplit(";", 1)[1].partition("+0x")
            counts[region(function, address) if address else function] += int(ns)
    return shares(counts)


SERVE = """(exec -a redis-server redis-check-rdb --port 0 --unixsocket r.sock --save '') &
    until redis-cli -s r.sock ping; do sleep 0.1; done
    redis-benchmark -s r.sock -n 400000 -P 32 -t lrange_100 -q
    redis-cli -s r.sock shutdown nosave; wait"""
HOT_PROGRAMS = {
    "xz": 'head -c 6M "$(cc -print-prog-name=cc1)" | xz -6 >/dev/null',
    "cc1plus": f"for n in 1 2 3 4; do c++ -O2 -c {WORKLOADS / 'headers.cpp'} -o /dev/null; done",
    "redis-check-rdb": SERVE,
}


@pytest.mark.full
@pytest.mark.parametrize("name", HOT_PROGRAMS)
def test_the_hottest_functions_agree_with_perf(lab, name):
    need_commands("perf", "xz", "redis-cli")
    lab.must(["perf", "record", "-q", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "997", "--",
              *lab.preloaded("bash", "-c", HOT_PROGRAMS[name], cpu=1, leaks="off")])
    lab.await_trace()
    theirs, ours = hottest_by_perf(lab, name), hottest_by_samples(lab, name)
    for function in sorted(theirs, key=theirs.get)[-5:]:
        print(f"{function}: {ours.get(function, 0):.1%} of ours, {theirs[function]:.1%} of perf's")
        if not re.match("libc|libtrace|_", function):
            assert ours.get(function, 0) == pytest.approx(theirs[function], abs=0.08)
