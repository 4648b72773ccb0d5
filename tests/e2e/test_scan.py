"""When a process is scanned for unreachable blocks, and what is said when it is not."""
import re
import resource

import pytest

from harness.lab import ROOT
from harness.needs import AS_NOBODY, need_commands, need_library, need_root

LOST_BYTES = 100_000


def unreachable(lab, trace=None):
    return [process["heap"]["unreachable_bytes"] for process in lab.report(trace)["processes"]]


def assert_not_scanned(lab, outcome, reason):
    lab.await_trace()
    assert unreachable(lab) == [None]
    for text in outcome.stderr, lab.must([lab.command, "report", lab.trace]).stdout:
        words = " ".join(text.split())
        assert "not scanned" in words and reason in words, text


@pytest.mark.parametrize("ending", [[], ["_exit"], ["quick_exit"]], ids=str)
def test_each_kind_of_exit_is_scanned(lab, glibc, ending):
    lab.compile(ROOT / "tests" / "e2e" / "programs" / "loser.c", "-fno-builtin", "-o", "loser")
    lab.record("./loser", *ending, leaks="all")
    assert unreachable(lab) == [LOST_BYTES]


def test_all_scans_a_short_child_too(lab):
    lab.record("sh", "-c", f"{lab.program('loser')}; :", leaks="all")
    assert unreachable(lab)[1] == LOST_BYTES


def test_a_snapshot_can_ask_for_a_scan_that_the_run_does_not(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("loser"), "wait", leaks="off"))
    lab.await_sleep(process)
    for flags, expected in ([], None), (["--leaks", "all"], LOST_BYTES):
        lab.must([lab.command, "snapshot", process.pid, "-o", "now.pftrace", *flags])
        assert unreachable(lab, "now.pftrace") == [expected]


def test_off(lab):
    assert_not_scanned(lab, lab.record(lab.program("loser"), leaks="off"), "--leaks is off")


def test_auto_passes_over_a_large_root(lab):
    assert_not_scanned(lab, lab.record(lab.program("loser"), "hoard"), "try --leaks all")


def test_a_killed_process(lab):
    outcome = lab.run(lab.launched("--", lab.program("loser"), "kill"))
    assert_not_scanned(lab, outcome, "it was killed")


def test_a_gate_that_passes_names_what_it_left_out(lab):
    lab.record("bash", "-c", "sh -c 'kill -9 $$'; exec true", leaks="all")
    outcome = lab.must([lab.command, "report", "--fail-on", "leak", lab.trace])
    assert outcome.lines_with("leaves out 1 process")


def test_another_allocator(lab):
    preload = f"{lab.library}:{need_library('libjemalloc.so.2')}"
    outcome = lab.record(lab.program("loser"), preload=preload, leaks="all")
    assert_not_scanned(lab, outcome, "allocator")


def test_memory_that_may_not_be_read(lab):
    need_root()
    outcome = lab.must([*AS_NOBODY, *lab.preloaded(lab.program("loser"), "undumpable")])
    assert_not_scanned(lab, outcome, "may not be read")


def test_a_watcher_that_is_root_scans_after_a_change_of_user(lab):
    """Only with CAP_SYS_PTRACE, which a container may withhold."""
    need_root()
    capabilities = re.search(r"CapEff:\s*(\w+)", lab.must(["cat", "/proc/self/status"]).stdout)[1]
    outcome = lab.record(lab.program("loser"), "nobody", leaks="all")
    if int(capabilities, 16) >> 19 & 1:
        assert unreachable(lab) == [LOST_BYTES]
    else:
        assert_not_scanned(lab, outcome, "changed user")


def test_a_scan_that_would_not_fit_gives_up(lab):
    process = lab.start_until_ready(
        lab.preloaded(lab.program("loser"), "hoard", "wait", leaks="all"))
    watcher = lab.watcher()
    watcher.await_open(lab.recordings()[0])
    size_kb = int(re.search(r"VmSize:\s*(\d+)", (watcher.proc / "status").read_text())[1])
    resource.prlimit(int(watcher.proc.name), resource.RLIMIT_AS, [(size_kb + 300_000) << 10] * 2)
    assert_not_scanned(lab, lab.finish(process), "more memory than is free")


def test_an_exiting_process_lets_the_watcher_past_yama(lab):
    """Scope 1 admits the process named with PR_SET_PTRACER, and its children. It is named first."""
    need_commands("strace")
    lab.must(["strace", "-f", "-o", "calls", "-e", "trace=prctl,process_vm_readv,openat,clone",
              *lab.preloaded(lab.program("loser"), leaks="all")])
    calls = (lab.work / "calls").read_text()
    naming = re.search(r"^(\d+) +prctl\(PR_SET_PTRACER, (\d+)", calls, re.M)
    reads = list(re.finditer(
        rf'^(\d+) +(process_vm_readv\({naming[1]}\b|openat.*"/proc/{naming[1]}/mem")', calls, re.M))
    jobs = re.findall(rf"^{naming[2]} +(?:clone\(|<... clone resumed).* = (\d+)$", calls, re.M)
    assert reads and {read[1] for read in reads} <= {naming[2], *jobs}
    assert reads[0].start() > naming.start()
