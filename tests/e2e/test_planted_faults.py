"""Faults that a module plants in Redis are named, and nothing else is."""
import shutil
from pathlib import Path

import pytest

from harness.lab import eventually
from harness.needs import need_commands

pytestmark = pytest.mark.full

MODULE = Path(__file__).resolve().parent / "programs" / "redis_module.cc"
FAULTS = [
    ("growth", 100, "growth", "keep_history"),
    ("spin", 1, "spin", "read_feed"),
    ("thread", 100, "unreaped", "start_job"),
    ("child", 100, "unreaped", "run_hook"),
    ("mapping", 100, "growth leak", "map_scratch"),
    ("descriptor", 100, "fd-leak", "read_quota")]


@pytest.mark.parametrize("command, times, kinds, function", FAULTS)
def test_a_fault_that_begins_late_in_redis(lab, command, times, kinds, function):
    need_commands("redis-check-rdb", "redis-cli")
    (lab.work / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    lab.compile(MODULE, "-shared", "-fPIC", "-o", "plant.so")
    server = lab.start(lab.preloaded(
        "./redis-server", "--port", 0, "--unixsocket", "r.sock", "--save", "", "--logfile", "r.log",
        "--loadmodule", "./plant.so"))
    client = ["redis-cli", "-s", "r.sock"]
    eventually(lambda: lab.run([*client, "ping"]).status == 0, "Redis")
    lab.must([*client, "-r", 200, "-i", 0.02, "incr", "visits"])

    def findings():
        lab.must([lab.command, "snapshot", server.pid, "--leaks", "all", "-o", "now.pftrace"])
        return lab.report("now.pftrace")["findings"]

    assert findings() == []
    lab.must([*client, "-r", times, "-i", 0.02, f"plant.{command}"])
    found = eventually(findings, "a finding")
    assert [finding["function"] for finding in found] == [function]
    assert found[0]["kind"] in kinds.split()
