"""Stacks, symbols and flame graphs, as the current Perfetto UI reads them."""
import collections
import ctypes
import re
import select
import shutil

import pytest

from harness.decode import decode
from harness.lab import ROOT, eventually
from harness.needs import need_commands, need_library
from harness.perfetto import arg

SOURCE = ROOT / "tests" / "e2e" / "programs" / "stacks.c"
KEPT_BLOCK_CALLER = f"select {arg('caller')} from slice where {arg('bytes')} = 30000"


def line_of(text):
    (number,) = [n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line]
    return number


def ours(stack):
    return [(frame.function, frame.line) for frame in stack if frame.file.endswith(SOURCE.name)]


def under_serve(call, *frames):
    return [("main", line_of("serve();")), ("serve", line_of(f"{call}();")),
            *((function, line_of(text)) for function, text in frames)]


WRITE = under_serve("write_record", ("write_record", "write_inlined(fd)"),
                    ("write_inlined", "CHECK(write("))
LOCK = under_serve("take_ledger", ("take_ledger", "CHECK(pthread_mutex_lock("))
SLEEP = under_serve("rest", ("rest", "nanosleep("))


@pytest.fixture
def decoded(lab):
    lab.record(lab.program("stacks"), min_wait_time=0)
    return decode(lab.trace)


def test_slices_carry_their_whole_stack(decoded):
    for call, frames, count in ("write", WRITE, 3), ("pthread_mutex_lock", LOCK, 1), (
            "nanosleep", SLEEP, 1):
        stacks = decoded.stacks[call]
        assert [ours(stack) for stack in stacks] == [frames] * count
        assert stacks[0][0].function == "_start"
        assert stacks[0][-1].function == frames[-1][0], "a frame of libtrace shows"


def test_flame_graphs_add_up_to_the_totals(lab, decoded):
    weights = {"lock": collections.Counter(), "wait": collections.Counter(),
               "io": collections.Counter()}
    for source, graph in decoded.graphs.items():
        kind = next((kind for kind in ("lock", "io", "wait") if kind in source.lower()), "io")
        for stack, weight in graph.items():
            weights[kind][tuple(ours(stack))] += weight
    report = lab.report()
    durations = dict(lab.sql("select category, sum(dur) from slice group by 1"))

    assert sum(file["read_bytes"] + file["written_bytes"] for file in report["files"]) == 3000
    assert +weights["io"] == {tuple(WRITE): 3000}
    (lock,) = report["locks"]
    assert (lock["lock"], lock["contended"]) == ("ledger_lock", 1)
    assert +weights["lock"] == {tuple(LOCK): lock["wait_ns"]}
    # Each end of a slice is rounded to a nanosecond by itself.
    assert lock["wait_ns"] == pytest.approx(int(durations["lock"]), abs=2)
    assert sum(weights["wait"].values()) == pytest.approx(int(durations["wait"]), abs=6)
    assert weights["wait"][tuple(SLEEP)] >= 1_900_000


def test_libunwind_gives_the_same_stacks(lab):
    need_library("libunwind.so.8")
    outcome = lab.record(lab.program("stacks"), min_wait_time=0, unwinder="libunwind")
    assert not outcome.lines_with("libunwind")
    assert [ours(stack) for stack in decode(lab.trace).stacks["write"]] == [WRITE] * 3


def test_the_pattern_hides_other_modules_and_keeps_the_caller(lab):
    lab.record(lab.program("stacks"), min_wait_time=0, stack_pattern="nothing,libc.so*")
    (stack,) = decode(lab.trace).stacks["nanosleep"]
    assert stack and not ours(stack)
    assert lab.column(KEPT_BLOCK_CALLER)[0].startswith("keep_block (")


def test_depth_zero_keeps_the_totals_without_stacks(lab):
    lab.record(lab.program("stacks"), min_wait_time=0, stack_depth=0)
    assert not any(map(ours, decode(lab.trace).stacks["write"]))
    assert lab.files()[str(lab.work / "ledger")]["written_bytes"] == 3000


def test_a_stripped_program_gives_offsets_and_its_build_id(lab):
    need_commands("strip", "readelf", "addr2line")
    program = lab.program("stacks")
    lab.must(["strip", "-o", "bare", program])
    lab.record("./bare")
    (caller,) = lab.column(KEPT_BLOCK_CALLER)
    module, offset = caller.split("+")
    assert module == "bare"
    assert lab.must(["addr2line", "-fe", program, offset]).stdout.startswith("keep_block\n")
    build_id = re.search(r"Build ID: (\w+)", lab.must(["readelf", "-n", "bare"]).stdout)[1]
    assert build_id in lab.column("select build_id from stack_profile_mapping")


def test_a_debuglink_is_followed(lab):
    need_commands("objcopy")
    program = lab.program("stacks")
    lab.must(["objcopy", "--only-keep-debug", program, "bare.debug"])
    lab.must(["objcopy", "--strip-all", "--add-gnu-debuglink=bare.debug", program, "bare"])
    lab.record("./bare")
    (caller,) = lab.column(KEPT_BLOCK_CALLER)
    assert re.fullmatch(rf"keep_block \(.*stacks\.c:{line_of('malloc(30000)')}\)", caller)


def test_a_program_deleted_while_it_runs_keeps_its_symbols(lab):
    program = shutil.copy(lab.program("ending"), lab.work)
    # The watcher may have read the file, and closed it, before we look.
    libc, in_close_nowrite = ctypes.CDLL(None), 0x10
    with open(libc.inotify_init(), "rb") as closes:
        assert libc.inotify_add_watch(closes.fileno(), program.encode(), in_close_nowrite) >= 0
        process = lab.start_until_ready(lab.preloaded(program, "wait"))
        watcher = lab.watcher()
        eventually(lambda: watcher.has_open(program) or select.select([closes], [], [], 0)[0],
                   "the watcher to open the program")
    (lab.work / "ending").unlink()
    assert lab.finish(process).status == 0
    assert lab.leaks()["leak_before_end"] == 20000


def test_the_flush_at_exit_goes_by_exit(lab):
    lab.record(lab.program("annotated"), "zones", min_wait_time=0)
    assert lab.column(f"select {arg('caller')} from slice where name = 'write'") == ["exit"]


def test_a_name_that_exec_looked_up_is_not_called_a_path(lab):
    lab.record("env", "true")
    assert lab.sql(f"select {arg('path')} is null, {arg('message')} from slice "
                   "where name = 'exec'") == [["1", "true"]]
