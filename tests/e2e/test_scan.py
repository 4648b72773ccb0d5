"""When a process is scanned for unreachable blocks, and what is said when it is not."""
import re
import shlex
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.lab import PATIENCE_S, PYTHON, ROOT, eventually
from harness.needs import AS_NOBODY, need_commands, need_library, need_root

LOST_BYTES = 100_000
PR_SET_PTRACER = 0x59616d61


def unreachable(lab, trace=None):
    return [process["heap"]["unreachable_bytes"] for process in lab.report(trace)["processes"]]


def lost_by_losers(lab, trace=None):
    return [process["heap"]["unreachable_bytes"] for process in lab.report(trace)["processes"]
            if process["name"] == "loser" and process["end"] != "exec"]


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


def start_with_an_ended_child(lab):
    loser = lab.program("loser")
    return lab.start_until_ready(lab.preloaded("sh", "-c", f"{loser}; exec {loser} wait"))


@pytest.mark.parametrize("flags, running", [([], LOST_BYTES), (["--leaks", "off"], None)], ids=str)
def test_a_snapshot_has_the_scans_of_processes_that_have_ended(lab, flags, running):
    process = start_with_an_ended_child(lab)
    lab.await_sleep(process)
    lab.must([lab.command, "snapshot", process.pid, "-o", "now.pftrace", *flags])
    assert lost_by_losers(lab, "now.pftrace") == [LOST_BYTES, running]


def test_snapshots_at_once_each_get_the_watchers_scans(lab):
    process = start_with_an_ended_child(lab)
    lab.await_sleep(process)
    commands = [lab.start([lab.command, "snapshot", process.pid, "-o", f"{number}.pftrace"])
                for number in range(4)]
    for number, command in enumerate(commands):
        assert lab.finish(command).status == 0
        assert lost_by_losers(lab, f"{number}.pftrace") == [LOST_BYTES] * 2


@pytest.mark.parametrize("number", [
    signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.full)], ids=["dead", "stuck"])
def test_without_the_watcher_the_command_scans(lab, number):
    process = start_with_an_ended_child(lab)
    lab.await_sleep(process)
    watcher = lab.watcher()
    watcher.send(number)
    lab.must([lab.command, "snapshot", process.pid, "-o", "now.pftrace"])
    if number == signal.SIGSTOP:
        watcher.send(signal.SIGCONT)
    assert lost_by_losers(lab, "now.pftrace") == [None, LOST_BYTES]
    (entry,) = lab.report("now.pftrace")["unchecked"]
    assert "the watcher did not hand over" in entry["reason"]


def test_off(lab):
    assert_not_scanned(lab, lab.record(lab.program("loser"), leaks="off"), "--leaks is off")


def test_size_alone_does_not_keep_auto_from_a_scan(lab):
    lab.record(lab.program("loser"), "hoard")
    assert unreachable(lab) == [LOST_BYTES]


def test_auto_scans_the_first_run_of_each_executable(lab):
    """A run that takes all its time to fill its heap cannot be scanned in 3% of that."""
    for folder in "a", "b":
        (lab.work / folder).mkdir()
        shutil.copy(lab.program("loser"), lab.work / folder)
    outcome = lab.record("sh", "-c", "cd a; ./loser; ../a/loser hoard; cd ../b; ./loser; :")
    assert lost_by_losers(lab) == [LOST_BYTES, None, LOST_BYTES]
    assert outcome.lines_with("too much time; try --leaks all")


def test_a_run_that_executes_another_program_leaves_its_turn_to_the_next(lab):
    loser = lab.program("loser")
    lab.record("sh", "-c", f"{loser} exec; {loser} hoard; :")
    assert lost_by_losers(lab) == [LOST_BYTES]


def test_auto_scans_each_of_many_long_runs_that_end_at_once(lab):
    loser = lab.program("loser")
    lab.record("sh", "-c", f"for i in $(seq 24); do {loser} nap nap nap nap & done; wait")
    assert lost_by_losers(lab) == [LOST_BYTES] * 24


def test_a_slow_watcher_does_not_change_the_verdict(lab):
    loser = lab.program("loser")
    process = lab.start_until_ready(
        lab.preloaded("sh", "-c", f"{loser}; {loser} nap nap wait; :"))
    watcher = lab.watcher()
    watcher.send(signal.SIGSTOP)
    process.stdin.close()
    time.sleep(1)  # Many times what the second run's scan may take.
    watcher.send(signal.SIGCONT)
    assert process.wait(PATIENCE_S) == 0
    assert lost_by_losers(lab) == [LOST_BYTES] * 2


@pytest.mark.full
def test_a_stuck_watcher_holds_up_only_one_child(lab):
    for number in range(30):
        shutil.copy(lab.program("loser"), lab.work / f"loser-{number}")
    script = "echo ready; read line; for program in ./loser-*; do $program; done; echo done"
    process = lab.start_until_ready(lab.preloaded("sh", "-c", script))
    watcher = lab.watcher()
    watcher.send(signal.SIGSTOP)
    process.stdin.close()
    assert process.wait(PATIENCE_S) == 0
    watcher.send(signal.SIGCONT)
    lab.await_trace()


def test_a_lack_of_descriptors_is_named(lab):
    command = shlex.join(map(str, lab.preloaded(lab.program("loser"))))
    outcome = lab.must(["sh", "-c", f"ulimit -n 6; exec {command}"])
    assert_not_scanned(lab, outcome, "could not open enough files")
    assert "`ulimit -n`" in outcome.said[0]


def test_a_killed_process(lab):
    outcome = lab.run(lab.launched("--", lab.program("loser"), "kill"))
    assert_not_scanned(lab, outcome, "it was killed")


def test_a_process_that_is_killed_while_it_waits_for_its_scan(lab):
    process = lab.start_until_ready(lab.preloaded(lab.program("loser"), "wait", leaks="all"))
    watcher = lab.watcher()
    watcher.send(signal.SIGSTOP)
    process.terminate()
    eventually(lambda: "SigBlk:\tffff" in Path(f"/proc/{process.pid}/status").read_text(),
               "the handler")
    lab.await_sleep(process)
    process.kill()
    process.wait(PATIENCE_S)
    watcher.send(signal.SIGCONT)
    assert_not_scanned(lab, lab.finish(process), "its scan did not come to an end")


def test_a_gate_that_passes_names_what_it_left_out(lab):
    lab.record("bash", "-c", "sh -c 'kill -9 $$'; exec true", leaks="all")
    outcome = lab.must([lab.command, "report", "--fail-on", "leak", lab.trace])
    assert outcome.lines_with("leaves out 1 process")


def test_another_allocator(lab):
    preload = f"{lab.library}:{need_library('libjemalloc.so.2')}"
    lab.record(lab.program("loser"), preload=preload)
    assert unreachable(lab) == [LOST_BYTES]


def test_an_unknown_allocator(lab):
    (lab.work / "own.c").write_text("""void *__libc_malloc(unsigned long bytes);
        void *malloc(unsigned long bytes) { return __libc_malloc(bytes); }""")
    lab.compile(lab.work / "own.c", "-shared", "-fPIC", "-o", "own.so")
    outcome = lab.record(lab.program("loser"), preload=f"{lab.library}:./own.so")
    assert_not_scanned(lab, outcome, "could not follow its allocator")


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


def test_each_process_names_the_watcher_unless_it_has_chosen_a_tracer(lab):
    need_commands("strace")
    script = ("import ctypes, os\n"
              "if os.fork(): os.wait(); os._exit(0)\n"
              f"ctypes.CDLL(None).prctl({PR_SET_PTRACER}, 0, 0, 0, 0)\n"
              "os.execlp('sh', 'sh', '-c', 'kill -9 $$')")
    # Only a kernel with Yama accepts the call.
    lab.must(["strace", "-f", "-o", "calls", "-e", "trace=prctl", "-e", "inject=prctl:retval=0",
              *lab.preloaded(PYTHON, "-c", script, leaks="off")])
    root, child, *later = re.findall(r"^(\d+) +prctl\(PR_SET_PTRACER, (\d+)",
                                     (lab.work / "calls").read_text(), re.M)
    assert root[0] != child[0] and root[1] == child[1] != "0"
    assert later == [(child[0], "0")]
