"""Real programs that have nothing wrong with them are not accused."""
import os
import shutil
from pathlib import Path

import pytest

from harness.lab import PYTHON
from harness.needs import AS_NOBODY, need

pytestmark = pytest.mark.full

HEALTHY = Path(__file__).resolve().parent / "healthy"
JOBS = [line.split(" | ", 2) for line in (HEALTHY / "jobs.txt").read_text().splitlines()
        if line and not line.startswith("#")]
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
PARTS = "running_ns", "runnable_ns", "io_ns", "lock_ns", "wait_ns", "other_ns"


def accusations(report):
    """Healthy programs do lose memory, stall, wait for the GIL and hide things from us."""
    return [f"{finding['kind']} {finding['message']}" for finding in report["findings"]
            if finding["kind"] not in ("leak", "stall", "unseen")
            and not finding.get("unreachable") and not finding["message"].startswith("GIL")]


def run_job(lab, inputs, name, needs, line):
    copies = lab.new_folder(f"{name}-copies")
    for word in needs.split():
        path = shutil.which(word.rstrip("*"), path=SEARCH_PATH)
        need(path, word.rstrip("*"))
        if word.endswith("*"):
            shutil.copy(path, copies)
    lab.work = lab.new_folder(name)
    lab.must(["env", f"IN={inputs}", f"HERE={HEALTHY}", f"PATH={copies}:{SEARCH_PATH}",
              "GIT_CONFIG_GLOBAL=/dev/null", "HGRCPATH=",
              *lab.preloaded("bash", "-o", "pipefail", "-c", f"exec >../output; {line}")])
    lab.await_trace()
    report = lab.report()
    assert report["time"]["running_ns"] > 0
    lab.trace.unlink()
    shutil.rmtree(lab.work)
    return report


def test_at_most_one_job_is_accused(lab):
    assert len(JOBS) >= 40
    inputs = lab.work
    lab.must(["env", "GIT_CONFIG_GLOBAL=/dev/null", PYTHON, "-B", HEALTHY / "make_inputs.py"])
    found = {job[0]: accusations(run_job(lab, inputs, *job)) for job in JOBS}
    accused = {name: findings for name, findings in found.items() if findings}
    print(accused)
    assert len(accused) <= 1, accused


def test_postgresql_under_pgbench(lab):
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    need(servers, "PostgreSQL")
    script, programs = shutil.copy(HEALTHY / "postgres.sh", lab.folder), servers[-1].parent
    user = AS_NOBODY if os.geteuid() == 0 else []
    lab.must([*user, "bash", script, "prepare", programs])
    lab.must([*user, *lab.preloaded("bash", script, "run", programs)])
    lab.await_trace()
    report = lab.report()
    assert accusations(report) == []

    # A backend has one thread, so its budget adds up to its life. Those that served the benchmark
    # computed, and waited for their clients, for each other or for the disk, in calls that we know.
    backends = [process for process in report["processes"] if process["name"] == "postgres"]
    for process in backends:
        whole_ns = sum(process["time"][part] for part in PARTS)
        assert whole_ns == pytest.approx(process["duration_ns"], rel=0.05, abs=50e6)
    for process in sorted(backends, key=lambda process: process["time"]["running_ns"])[-4:]:
        time = process["time"]
        assert time["running_ns"] == pytest.approx(process["cpu_ns"], rel=0.2, abs=20e6)
        assert time["other_ns"] < time["io_ns"] + time["lock_ns"] + time["wait_ns"]
