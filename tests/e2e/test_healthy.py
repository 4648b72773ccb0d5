"""Real programs that have nothing wrong with them are not accused."""
import os
import shutil
from pathlib import Path

import pytest

from harness.lab import PYTHON
from harness.needs import AS_NOBODY, need

pytestmark = pytest.mark.full

HEALTHY = Path(__file__).resolve().parent / "healthy"
JOBS = [line.split(" | ", 3) for line in (HEALTHY / "jobs.txt").read_text().splitlines()
        if line and not line.startswith("#")]
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
PARTS = "running_ns", "runnable_ns", "io_ns", "lock_ns", "wait_ns", "other_ns"


def accusations(report, true=""):
    """Healthy programs do lose memory, stall and hide things from us: `true` lists which do."""
    programs = {process["id"]: process["name"] for process in report["processes"]}
    found = [(f"{finding['kind']}:{programs.get(finding['process'])}", finding["message"])
             for finding in report["findings"]]
    return [f"{key} {message}" for key, message in found if key not in true.split()]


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
              *lab.preloaded("bash", "-o", "pipefail", "-c", line)])
    lab.await_trace()
    report = lab.report()
    assert report["time"]["running_ns"] > 0
    lab.trace.unlink()
    shutil.rmtree(lab.work)
    return report


def test_no_job_is_accused(lab):
    assert len(JOBS) >= 40
    inputs = lab.work
    lab.must(["env", "GIT_CONFIG_GLOBAL=/dev/null", PYTHON, "-B", HEALTHY / "make_inputs.py"])
    found = {name: accusations(run_job(lab, inputs, name, needs, line), true)
             for name, needs, true, line in JOBS}
    assert {name: findings for name, findings in found.items() if findings} == {}


def test_flask_is_not_accused_beside_a_leak_in_its_application(lab):
    report = run_job(lab, lab.work, "flask", "curl", "bash $HERE/serve.sh flask leaking")
    assert [(finding["kind"], finding["function"]) for finding in report["findings"]
            if finding["kind"] == "growth"] == [("growth", "remember_request")]


def test_postgresql_under_pgbench(lab):
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    need(servers, "PostgreSQL")
    script, programs = shutil.copy(HEALTHY / "postgres.sh", lab.folder), servers[-1].parent
    user = AS_NOBODY if os.geteuid() == 0 else []
    lab.must([*user, "bash", script, "prepare", programs])
    lab.must([*user, *lab.preloaded("bash", script, "run", programs)])
    lab.await_trace()
    report = lab.report()
    # The backend that loads the tables does stay away from its client for a while.
    assert accusations(report, "leak:pgbench leak:postgres stall:postgres") == []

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
