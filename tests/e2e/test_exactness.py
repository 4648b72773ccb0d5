"""Holds our totals against valgrind's and strace's."""
import collections
import re

import pytest

from harness.lab import BUILD, PYTHON, WORKLOADS
from harness.needs import need_commands

SQLITE = ["sqlite3", "-batch", "-init", "/dev/null", "orders.db", ".parameter set @rows 3000",
          f".read {WORKLOADS / 'orders.sql'}"]
PYTHON_SCRIPT = ["-S", "-B", WORKLOADS / "json_ast.py", "0.01"]
PYTHON_ENVIRONMENT = ["PYTHONMALLOC=malloc", "PYTHONHASHSEED=0"]
VALGRIND = ["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", "--leak-check=no",
            "--undef-value-errors=no", "--num-callers=1", "--read-inline-info=no"]
EXACT, EVERY_EVENT = {"exact": 1}, {"min_heap_size": 0}
Heap = collections.namedtuple("Heap", "allocations allocated_bytes leaked_bytes")


def heap_by_valgrind(lab, environment, command):
    need_commands("valgrind")
    outcome = lab.must(["env", *environment, *VALGRIND, *command])
    leaked, allocations, allocated = re.search(
        r"in use at exit: (\d+) bytes.*usage: (\d+) allocs \d+ frees (\d+) bytes",
        outcome.stderr.replace(",", ""), re.S).groups()
    return outcome.stdout, Heap(int(allocations), int(allocated), int(leaked))


def heap_by_libtrace(lab, environment, command, mode=EXACT):
    outcome = lab.record(*environment, *command, **mode, buffer_size="256K")
    (process,) = lab.report()["processes"]
    heap = process["heap"]
    assert not heap["estimated"]
    assert lab.sql("""select sum(max(count, 0)), sum(size) from heap_profile_allocation""") == [
        [str(heap["allocations"]), str(heap["leaked_bytes"])]]
    return outcome.stdout, Heap(*(heap[field] for field in Heap._fields))


@pytest.mark.parametrize("mode", [EXACT, EVERY_EVENT], ids=lambda mode: next(iter(mode)))
def test_sqlite_heap_equals_valgrinds(lab, mode):
    need_commands("sqlite3")
    theirs = heap_by_valgrind(lab, [], SQLITE)
    (lab.work / "orders.db").unlink()
    assert heap_by_libtrace(lab, [], SQLITE, mode) == theirs


def test_python_heap_agrees_with_valgrinds(lab):
    command = [PYTHON, *PYTHON_SCRIPT]
    their_output, theirs = heap_by_valgrind(lab, PYTHON_ENVIRONMENT, command)
    output, heap = heap_by_libtrace(lab, PYTHON_ENVIRONMENT, command)
    assert output == their_output
    assert heap.leaked_bytes == theirs.leaked_bytes
    # Python copies its environment to the heap, and each tool adds variables of its own to it.
    assert heap.allocations == pytest.approx(theirs.allocations, abs=20)
    assert heap.allocated_bytes == pytest.approx(theirs.allocated_bytes, abs=4000)


def test_exact_differs_from_a_threshold_of_0_only_on_the_timeline(lab):
    def profiles(mode):
        lab.record(BUILD / "tests" / "workloads" / "churn", "0.02", **mode)
        folded = [sorted(lab.must([lab.command, "export", "--format=folded", "--profile", profile,
                                   "-o", "/dev/stdout", lab.trace]).stdout.splitlines())
                  for profile in ("allocated", "peak", "leaked")]
        ((smallest,),) = lab.sql("""select min(extract_arg(arg_set_id, 'debug.bytes')) from slice
                                    where name = 'malloc'""")
        return folded, lab.report()["processes"][0]["heap"], int(smallest)

    folded, heap, smallest = profiles(EXACT)
    their_folded, their_heap, their_smallest = profiles(EVERY_EVENT)
    assert len(folded[0]) > 1000 and folded == their_folded
    for key in "allocations", "allocated_bytes", "peak_bytes", "leaked_bytes", "estimated":
        assert heap[key] == their_heap[key]
    assert (smallest, their_smallest) == (4096, 8)


def test_default_mode_counts_every_allocation(lab):
    need_commands("sqlite3")
    _, exact = heap_by_libtrace(lab, [], SQLITE)
    (lab.work / "orders.db").unlink()
    lab.record(*SQLITE)
    heap = lab.report()["processes"][0]["heap"]
    assert (heap["allocations"], heap["allocated_bytes"]) == exact[:2]


READS = "read", "pread64", "readv", "preadv", "preadv2"
WRITES = "write", "pwrite64", "writev", "pwritev", "pwritev2"
GIT = """git init -q --template= . && git add . &&
    git -c user.name=t -c user.email=t@example.invalid commit -qm one && git gc -q && git status"""


def bytes_by_strace(logs):
    moved = collections.Counter()
    for log in logs.iterdir():
        calls = re.findall(r"^(\w+)\(\d+<(.*?)>.* = (\d+)$", log.read_text(), re.M)
        for call, path, count in calls:
            moved[path.removesuffix(" (deleted)"), call in WRITES] += int(count)
    return moved


@pytest.mark.parametrize("tool, command", [
    ("sqlite3", SQLITE),
    ("sed", ["sh", "-c", "sed s/1/one/ in0 in1 <in2 - >out && sed -i -n 's/7/x/w sevens' in3"]),
    ("git", ["sh", "-c", GIT]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bytes_per_file_equal_straces(lab, tool, command):
    """Both tools watch the same run, so even random file names must agree."""
    need_commands("strace", tool)
    for index in range(8):
        (lab.work / f"in{index}").write_text("".join(f"{n}\n" for n in range(index, 9000)))
    logs = lab.new_folder("strace")
    lab.must(["strace", "-ff", "-y", "-qq", "-s0", "-o", logs / "log",
              "-e", "trace=" + ",".join(READS + WRITES), *lab.preloaded(*command)])
    lab.await_trace()

    def in_work(moved):
        return {key: count for key, count in moved.items()
                if count and key[0].startswith(f"{lab.work}/")}

    theirs = in_work(bytes_by_strace(logs))
    assert {written for _, written in theirs} == {False, True}
    assert in_work({(path, field == "written_bytes"): file[field]
                    for path, file in lab.files().items()
                    for field in ("read_bytes", "written_bytes")}) == theirs


def test_peak_rss_is_whole_after_a_larger_launcher(lab):
    """The mark that getrusage gives would still be the launcher's."""
    launch = "import os, sys; kept = b'x' * (500 << 20); os.execvp(sys.argv[1], sys.argv[1:])"
    lab.must([PYTHON, "-c", launch, *lab.preloaded(lab.program("loser"), "hoard", leaks="off")])
    assert 400 << 20 <= lab.report()["processes"][0]["peak_rss_bytes"] <= 410 << 20
