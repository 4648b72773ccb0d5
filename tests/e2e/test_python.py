"""A script's frames are in the stacks, as the interpreter itself sees them, and get the blame."""
import collections
import gzip
import json
import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness.decode import decode
from harness.lab import PYTHON, ROOT, eventually
from harness.needs import need
from harness.perfetto import arg

SCRIPTS = Path(__file__).parent / "python"
AS_LIBRARY = "system", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"
VERSIONS = *AS_LIBRARY, "3.15"  # conda-forge's comes without libpython
WITHOUT_GIL = "3.13t", "3.14t"
QUICK = "system", "3.15", "3.14t"


def conda_python(*packages):
    found = subprocess.run([ROOT / "scripts" / "conda-python", *packages], stdout=subprocess.PIPE,
                           text=True)
    need(found.returncode == 0, f"conda-forge's Python {' '.join(packages)}")
    return Path(found.stdout.strip())


def python_of(version):
    if version in WITHOUT_GIL:
        return conda_python(version[:-1], "python-freethreading")
    return PYTHON if version == "system" else conda_python(version)


def with_marks(versions):
    return [pytest.param(version, marks=[pytest.mark.full] * (version not in QUICK))
            for version in versions]


@pytest.fixture(params=with_marks(VERSIONS))
def python(request):
    return python_of(request.param)


@pytest.fixture(params=with_marks(VERSIONS + WITHOUT_GIL))
def any_python(request):
    return python_of(request.param)


def script_frames(stack):
    return tuple(frame for frame in stack if frame.file.endswith((".py", ">")))


def record_script(lab, source, python=PYTHON, **settings):
    (lab.work / "app.py").write_text(source)
    return lab.record(python, "-B", "app.py", **settings)


def place(row):
    return row["function"], row["file"], row["line"]


def check_tracebacks(lab, python, rounds, **settings):
    outcome = lab.record(python, "-B", SCRIPTS / "tracebacks.py", rounds, min_wait_time=0,
                         categories="io", **settings)
    expected = collections.Counter(tuple(map(tuple, stack)) for stack in json.loads(outcome.stdout))
    stacks = decode(lab.trace).stacks["rmdir"]
    assert collections.Counter(map(script_frames, stacks)) == expected
    assert len(stacks) > 4 * 15 * rounds
    # libc's frames stand between the callback and the line that called qsort.
    sorts = [[frame.function for frame in stack] for stack in stacks
             if any("qsort" in frame.function for frame in stack)]
    assert len(sorts) == 4 * rounds
    for names in sorts:
        (outer, inner) = names.index("work"), names.index("probe")
        assert any("qsort" in name for name in names[outer:inner])


def test_stacks_equal_the_interpreters_tracebacks(lab, any_python, request):
    check_tracebacks(lab, any_python, 60 if request.config.getoption("full") else 8)


@pytest.mark.full
def test_libunwind_gives_the_same_stacks(lab):
    check_tracebacks(lab, PYTHON, 8, unwinder="libunwind")


@pytest.mark.parametrize("lines", [0, 600], ids=["small", "large"])
def test_exact_mode_tells_code_from_earlier_code_at_its_address(lab, python, lines):
    outcome = lab.record("PYTHONMALLOC=malloc", python, "-S", "-B", SCRIPTS / "reused_code.py",
                         lines, exact=1, leaks="off")
    assert int(outcome.stdout) < 150, "too few addresses were reused"
    folded = lab.must([lab.command, "export", "--format=folded", "--profile", "allocated",
                       "-o", "/dev/stdout", lab.trace]).stdout
    blocks = collections.Counter()
    for piece, allocated_bytes in re.findall(r"(piece_\d+).* (\d+)$", folded, re.M):
        blocks[piece] += int(allocated_bytes) / 3000
    assert blocks == {f"piece_{number:03}": pytest.approx(20, abs=0.9) for number in range(200)}


def test_signals_samples_and_daemon_threads_at_exit_do_no_harm(lab, any_python, request):
    for seconds in [1.5] + [0.1] * 10 if request.config.getoption("full") else [0.5]:
        outcome = lab.record("MALLOC_PERTURB_=165", any_python, "-B", SCRIPTS / "interrupted.py",
                             seconds, cpu=1, buffer_size="256K")
        assert outcome.own == (0, "done\n", [])
        if seconds >= 0.5:
            assert lab.report()["top"]["cpu"][0]["file"] == "interrupted.py"


DEEP = """import os
def dive(depth):
    return list(map(dive, [depth - 1])) if depth else os.path.isdir(".") and os.mkdir("made")
def start():
    dive({})
start()
"""


def test_a_deep_stack_loses_its_middle(lab):
    record_script(lab, DEEP.format(100), min_wait_time=0, stack_depth=32)
    (stack,) = decode(lab.trace).stacks["mkdir"]
    names = [frame.function for frame in stack]
    assert names[:10] == ["<module>", "start", *["dive"] * 6, "[truncated]", "dive"]
    assert len(names) <= 32


@pytest.mark.parametrize("depth", [1, 8, 32])
def test_a_far_deeper_stack_loses_its_root(lab, depth):
    record_script(lab, DEEP.format(200), min_wait_time=0, stack_depth=depth)
    (stack,) = decode(lab.trace).stacks["mkdir"]
    assert stack[0].function == "[truncated]" and len(stack) == depth + 1


SHOP = """import json, sys
sys.path.append("lib/python3/site-packages")
import tables
def load():
    return tables.read_table(lambda: bytearray(3 << 20))
kept = load()
text = json.dumps("x" * (9 << 20))
"""
TABLES = """def read_table(convert):
    return make_block(), convert()
def make_block():
    return bytearray(30 << 20)
"""


def record_shop(lab, **settings):
    packages = lab.work / "lib" / "python3" / "site-packages"
    packages.mkdir(parents=True)
    (packages / "tables.py").write_text(TABLES)
    return record_script(lab, SHOP, **settings)


def test_the_users_line_is_named_and_not_a_packages_or_the_librarys(lab):
    record_shop(lab)
    lab.must([lab.command, "merge", lab.trace, "-o", "merged.pftrace"])
    lab.must([lab.command, "symbolize", lab.trace, "-o", "named.pftrace"])
    for trace in lab.trace, "merged.pftrace", "named.pftrace":
        rows = lab.report(trace)["top"]["peak"][:3]
        assert list(map(place, rows)) == [("load", "app.py", 5), ("<module>", "app.py", 7),
                                          ("load.<locals>.<lambda>", "app.py", 5)]
    assert "load app.py:5 (via read_table)" in lab.must([lab.command, "report", lab.trace]).stdout
    assert lab.column(f"select {arg('caller')} from slice where name != 'free' "
                      f"and {arg('bytes')} = {(30 << 20) + 1}") == ["load (app.py:5)"]
    for kind in "folded", "chrome", "pprof":
        lab.must([lab.command, "export", "--format", kind, lab.trace, "-o", kind])
    assert "<module>;load;read_table;make_block;" in (lab.work / "folded").read_text()
    assert "load (app.py:5)" in (lab.work / "chrome").read_text()
    assert b"tables.py" in gzip.decompress((lab.work / "pprof").read_bytes())


LAUNCHED = {
    "bin/tool": "import sys; sys.path.append('site-packages')\nimport tool\nkept = tool.main()\n",
    "site-packages/tool.py": "def main():\n    return bytearray(30 << 20)\n"}


def test_an_installed_program_is_blamed_itself_and_not_its_launcher(lab):
    for name, text in LAUNCHED.items():
        (lab.work / name).parent.mkdir()
        (lab.work / name).write_text(text)
    lab.record(PYTHON, "-B", lab.work / "bin" / "tool")
    assert place(lab.report()["top"]["peak"][0]) == ("main", "tool.py", 2)


def test_each_function_of_each_file_has_its_own_row(lab):
    places = [(f"task_{number // 2}", f"part_{number}.py", 1) for number in range(100)]
    for task, file, _ in places:
        (lab.work / file).write_text(f"def {task}(): return bytearray(100_000)\nkept = {task}()\n")
    record_script(lab, "".join(f"import {Path(file).stem}\n" for _, file, _ in places))
    report = json.loads(lab.must([lab.command, "report", "--json", "--top=999", lab.trace]).stdout)
    rows = [row for row in report["top"]["peak"] if row["function"].startswith("task_")]
    assert sorted(map(place, rows)) == sorted(places)


def test_frames_can_be_left_out(lab):
    record_shop(lab, frames="native")
    assert "app.py" not in json.dumps(lab.report()["top"]["peak"])


@pytest.mark.parametrize("version", [pytest.param("3.12", marks=pytest.mark.full), "3.15"])
def test_the_trampolines_for_perf_are_left_out(lab, version):
    (lab.work / "app.py").write_text(DEEP.format(1))
    lab.record(conda_python(version), "-BX", "perf", "app.py", min_wait_time=0)
    for process in lab.report()["processes"]:
        Path(f"/tmp/perf-{process['pid']}.map").unlink()
    (stack,) = decode(lab.trace).stacks["mkdir"]
    assert [frame.function for frame in script_frames(stack)] == [
        "<module>", "start", "dive", "dive"]
    assert not [frame for frame in stack if frame.function.startswith(("py::", "[generated"))]


@pytest.mark.full
def test_an_unknown_version_keeps_native_stacks_and_says_so(lab):
    outcome = record_shop(lab, python=conda_python("3.8"))
    assert outcome.lines_with("frames cannot be read")
    rows = lab.report()["top"]["peak"]
    assert rows and "app.py" not in json.dumps(rows)


def patched_python(lab, patch):
    """A copy of 3.14t, whose bytes and those of its version go through `patch`."""
    original = python_of("3.14t")
    image = bytearray(original.read_bytes())
    version = struct.pack("<Q", int(lab.must(
        [original, "-c", "import sys; print(sys.hexversion)"]).stdout))
    (lab.work / "python").write_bytes(patch(image, version))
    (lab.work / "python").chmod(0o755)
    (lab.work / "app.py").write_text(DEEP.format(1))
    return lab.record(f"PYTHONHOME={original.parents[1]}", "./python", "-B", "app.py",
                      min_wait_time=0)


def test_a_later_release_is_read_if_its_own_offsets_agree(lab):
    patched_python(lab, lambda image, version: image.replace(version, struct.pack("<Q", 0x32000f0)))
    (stack,) = decode(lab.trace).stacks["mkdir"]
    assert len(script_frames(stack)) == 4


def test_a_build_whose_own_offsets_differ_is_not_read(lab):
    code_fields = struct.pack("<4Q", 128, 136, 144, 152)
    outcome = patched_python(lab, lambda image, _: image.replace(
        code_fields + struct.pack("<Q", 84), code_fields + struct.pack("<Q", 88)))
    assert outcome.lines_with("frames cannot be read")
    (stack,) = decode(lab.trace).stacks["mkdir"]
    assert not script_frames(stack)


@pytest.mark.parametrize("version, allocator, unseen", [
    ("3.14t", "", True), ("3.15", "mimalloc", True), ("3.15", "", False)])
def test_objects_in_its_own_mimalloc_are_marked_unseen(lab, version, allocator, unseen):
    outcome = lab.record(f"PYTHONMALLOC={allocator}", python_of(version), "-c",
                         "kept = [bytearray(1 << 20) for _ in range(60)]")
    heap = lab.report()["processes"][0]["heap"]
    assert (heap["unseen"], heap["peak_bytes"] < 60e6) == (unseen, unseen)
    assert bool(outcome.lines_with("own mimalloc")) == unseen


SMALL_OBJECTS = """import os, time
kept = []
def remember(first):
    chain = None
    for number in range(first, first + 12000):
        chain = (chain, number)
    kept.append(chain)
for turn in range(30):
    remember(turn)
    time.sleep(0.01)
os._exit(0)
"""


def test_arenas_are_named_and_the_advice_finds_the_line(lab, python):
    outcome = record_script(lab, SMALL_OBJECTS, python)
    assert outcome.lines_with("in Python's arenas; run it with PYTHONMALLOC=malloc")
    (finding,) = lab.report()["findings"]
    assert (finding["kind"], finding["function"]) == ("growth", "[Python arenas]")
    assert "PYTHONMALLOC=malloc" in finding["message"]
    assert not lab.record("PYTHONMALLOC=malloc", python, "app.py").lines_with("PYTHONMALLOC")
    assert place(lab.report()["findings"][0]) == ("remember", "app.py", 6)


GIL = """import threading, time
def crunch():
    while running: pass
running = True
threading.Thread(target=crunch).start()
for _ in range(100):
    time.sleep(0.0005)
running = False
"""


def test_the_gil_is_a_lock_with_the_line_that_held_it(lab, python):
    record_script(lab, GIL, python)
    report = lab.report()
    assert report["findings"][0]["kind"] == "contention"
    assert place(report["findings"][0]) == ("crunch", "app.py", 3)
    assert report["locks"][0]["lock"] == "GIL"
    waits = lab.column(f"select {arg('holder_caller')} from slice where name = 'take_gil' "
                       f"and {arg('lock')} = 'GIL' and {arg('caller')} = '<module> (app.py:7)'")
    assert waits.count("crunch (app.py:3)") >= 0.9 * len(waits) > 0
    assert not lab.column("select id from slice where name glob 'pthread_cond_*'")


# PyDLL keeps the GIL through a call, and CDLL lets it go.
DEADLOCK = """import ctypes, threading, time
mutex = ctypes.create_string_buffer(64)
def keeps_the_mutex():
    ctypes.CDLL(None).pthread_mutex_lock(mutex)
    taken.set()
    while True:
        time.sleep(0.001)
def keeps_the_gil():
    ctypes.PyDLL(None).pthread_mutex_lock(mutex)
taken = threading.Event()
threading.Thread(target=keeps_the_mutex).start()
taken.wait()
print("ready", flush=True)
keeps_the_gil()
"""


def test_a_hang_on_the_gil_is_a_deadlock_between_two_lines(lab):
    (lab.work / "app.py").write_text(DEADLOCK)
    process = lab.start_until_ready(lab.preloaded(PYTHON, "app.py"))

    def findings():
        lab.must([lab.command, "snapshot", process.pid, "-o", "now.pftrace"])
        return [found for found in lab.report("now.pftrace")["findings"]
                if found["kind"] == "deadlock"]

    text = json.dumps(eventually(findings, "the deadlock"))
    assert "GIL" in text and "keeps_the_gil" in text and "keeps_the_mutex" in text


def library_of(lab, python):
    ask = "import sysconfig; print(*sysconfig.get_config_vars('LIBDIR', 'LDVERSION'))"
    folder, version = lab.must([python, "-Bc", ask]).stdout.split()
    return f"{folder}/libpython{version}.so.1.0"


@pytest.mark.parametrize("memory", ["MALLOC_PERTURB_=0", "MALLOC_MMAP_THRESHOLD_=0"],
                         ids=["reused", "unmapped"])
@pytest.mark.parametrize("version", with_marks(AS_LIBRARY))
def test_python_state_deleted_elsewhere(lab, version, memory):
    python = python_of(version)
    lab.compile(SCRIPTS / "deleted_states.c", "-o", "host")
    lab.record("env", memory, f"PYTHONHOME={Path(python).parents[1]}", "./host",
               library_of(lab, python), min_wait_time=0)
    stacks = decode(lab.trace).stacks["mkdir"]
    named = [stack for stack in stacks if "job" in (frame.function for frame in stack)]
    assert len(stacks) == 20 and len(named) >= 2, "each worker's first state is believed"


def test_an_interpreter_that_is_loaded_and_unloaded_later(lab):
    lab.compile(SCRIPTS / "host.c", "-o", "host")
    lab.record("./host", library_of(lab, PYTHON),
               "import os\ndef tidy():\n    os.mkdir('made'); os.rmdir('made')\ntidy()",
               min_wait_time=0)
    stacks = decode(lab.trace).stacks
    assert len(stacks["mkdir"]) == 2
    for stack in stacks["mkdir"]:
        assert [frame.function for frame in stack if frame.file.endswith(("host.c", ">"))] == [
            "main", "run_script", "<module>", "tidy"]
    assert [len(script_frames(stack)) for stack in stacks["rmdir"]] == [2, 0, 2, 0]


SWITCHES = """import greenlet, os
def dive(depth):
    return list(map(dive, [depth - 1])) if depth else main.switch(bytearray(9000))
def task(depth):
    for _ in range(300):
        dive(depth)
    os.mkdir(str(depth))
main = greenlet.getcurrent()
tasks = {depth: greenlet.greenlet(task) for depth in range(40)}
while not any(each.dead for each in tasks.values()):
    for depth, each in tasks.items():
        each.switch(depth)
"""


@pytest.mark.full
def test_each_greenlet_has_its_own_stack(lab):
    record_script(lab, SWITCHES, conda_python("3.12", "greenlet"), cpu=1, min_wait_time=0,
                  buffer_size="256K")
    stacks = decode(lab.trace).stacks["mkdir"]
    assert stacks and {tuple(frame.function for frame in script_frames(stack))
                       for stack in stacks} == {("task",)}


MEMRAY_LINES = """import collections, json, memray
lines = collections.Counter()
for record in memray.FileReader("memray.bin").get_high_watermark_allocation_records():
    own = [line for _, file, line in record.stack_trace() if file.endswith("sales.py")]
    lines[own[0] if own else 0] += record.size
print(json.dumps(lines.most_common()))
"""


@pytest.mark.full
def test_the_first_rows_of_a_pandas_job_agree_with_memrays(lab):
    python, script = conda_python("3.12", "pandas", "memray"), SCRIPTS / "sales.py"
    alone = "OPENBLAS_NUM_THREADS=1"
    lab.must(["env", alone, python, "-B", "-m", "memray", "run", "-o", "memray.bin", script])
    imports = {number for number, line in enumerate(script.read_text().splitlines(), 1)
               if line.startswith("import")}
    # memray counts the room that libraries map as they are loaded.
    theirs = [row for row in json.loads(lab.must([python, "-c", MEMRAY_LINES]).stdout)
              if row[0] not in imports][:4]
    outcome = lab.record(alone, python, "-B", script)
    ours = lab.report()["top"]["peak"][:4]
    assert not outcome.lines_with("PYTHONMALLOC")
    assert [(row["file"], row["line"], row["peak_bytes"]) for row in ours] == [
        ("sales.py", line, pytest.approx(size, rel=0.03)) for line, size in theirs]
