"""The scan finds in real programs what valgrind does, and accuses no healthy one."""
import re
import shutil
import subprocess

import pytest

from harness.lab import PYTHON, ROOT, WORKLOADS, eventually
from harness.needs import need_commands, need_library

SOURCE = ROOT / "tests" / "e2e" / "programs" / "server.c"
FLAGS = f"-D_GNU_SOURCE -I{ROOT}"
PREPARE = f"""cc {FLAGS} -E {SOURCE} -o in.i && cc -g -S in.i && cc -c in.s && cc in.o -o in
    seq 20000 >numbers && git init -q . && git add in.i in.s
    git -c user.name=test -c user.email=test@example.org commit -qm first && echo >>in.s
    echo 'template<class T> struct S {{ T f(T t) {{ return t * t; }} }}; template struct S<int>;' \\
        >small.cc
    printf 'all: a b\\na b:\\n\\t$(info $@)\\n' >Makefile"""
PROGRAMS = {
    "cc1": "$(cc -print-prog-name=cc1) -quiet -O1 -fpreprocessed in.i -o out.s",
    "cc": "cc -c in.s -o out.o",
    "cc1plus": "$(c++ -print-prog-name=cc1plus) -quiet -O2 -g small.cc -o out.s",
    "as": "as in.s -o out.o",
    "ld": "ld -r in.o -o out.o",
    "objdump": "objdump -dl in",
    "readelf": "readelf -a --debug-dump in",
    "nm": "nm -l in",
    "strip": "strip in -o out",
    "ar": "ar rcs out.a in.o",
    "perl": "perl -ne '$n{$_ % 100} .= $_; END { print scalar(keys %n) }' numbers",
    "python": f"{PYTHON} -S -B {WORKLOADS / 'json_ast.py'} 0.01",
    "bash": "bash -c 'for i in {1..200}; do a[i]=x$i; done; echo ${#a[@]}'",
    "git-log": "git log -p",
    "git-diff": "git diff --stat",
    "sqlite3": "sqlite3 -batch -init /dev/null :memory: '.parameter set @rows 3000' "
               f"'.read {WORKLOADS / 'orders.sql'}'",
    "make": "make -n",
    "sort": "sort -r numbers",
    "grep": "grep -cE '(1|2)+3$' numbers",
    "tar": "tar cf out.tar in.i numbers",
    "jq": "jq -s add numbers",
}
QUICK = "as", "sort", "jq"
EVERY_BLOCK = {"min_heap_size": 0, "leaks": "all", "buffer_size": "256K"}


def unreachable_bytes(report):
    return report["processes"][0]["heap"]["unreachable_bytes"]


each_program = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.full] * (name not in QUICK))
             for name in PROGRAMS])


def prepare(lab, name):
    need_commands("git", "jq", "sqlite3", "perl")
    lab.must(["bash", "-ec", PREPARE])
    return lab.must(["bash", "-c", f"printf '%s\\n' {PROGRAMS[name]}"]).stdout.splitlines()


def scan(lab, command, **settings):
    """With random addresses and hash seeds, a word would now and then point into a lost block."""
    for output in lab.work.glob("out*"):
        output.unlink()
    lab.must(["setarch", "--addr-no-randomize", "env", "PERL_HASH_SEED=0",
              *lab.preloaded(*command, **settings)])
    lab.await_trace()
    return lab.report()


# Uses up the allocations that are tracked for certain, as a longer run of the program would.
WARM_UP = """#include "tests/cases/case.h"
__attribute__((constructor)) static void warm_up(void) { churn(50000); }"""


@each_program
def test_the_default_counts_the_blocks_that_exact_mode_does(lab, name):
    command = prepare(lab, name)
    (lab.work / "warm_up.c").write_text(WARM_UP)
    lab.compile(lab.work / "warm_up.c", "-shared", "-fPIC", "-o", "warm_up.so")
    exact, default = (
        scan(lab, command, preload=f"{lab.library}:{lab.work}/warm_up.so", **settings)
        ["processes"][0]["heap"] for settings in ({"exact": 1}, {}))
    assert default["estimated"] and default["unparsed_bytes"] == 0
    assert default["unreachable_blocks"] == pytest.approx(exact["unreachable_blocks"], rel=0.1)


@each_program
def test_unreachable_bytes_agree_with_valgrind(lab, name):
    need_commands("valgrind")
    command = prepare(lab, name)
    said = lab.must(["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", *command]).stderr
    assert "HEAP SUMMARY" in said
    theirs = sum(map(int, re.findall(r"(?:definitely|indirectly) lost: (\d+)",
                                     said.replace(",", ""))))
    assert 0.85 * theirs <= unreachable_bytes(scan(lab, command, **EVERY_BLOCK)) <= 1.05 * theirs


@each_program
def test_other_allocators_give_the_verdict_of_glibcs(lab, name):
    command = prepare(lab, name)

    def lost_on(allocator):
        return unreachable_bytes(
            scan(lab, command, preload=f"{lab.library}:{need_library(allocator)}", exact=1))

    expected = pytest.approx(lost_on("libc.so.6"), rel=0.25)
    for allocator in "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so":
        assert lost_on(allocator) == expected, allocator


# A daemon thread that wakes while Python ends does lose a block, so these threads are joined.
THREADED_PYTHON = """
import concurrent.futures, json, sqlite3, zlib
def work(count):
    data = zlib.compress(json.dumps(list(range(count))).encode())
    return sqlite3.connect(":memory:").execute("select ?", [data]).fetchall()
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    kept = list(pool.map(work, range(200)))
"""
THREADED_NODE = """
const {Worker} = require('worker_threads'), zlib = require('zlib');
globalThis.kept = Array.from({length: 2000}, () => Buffer.alloc(9000));
new Worker(`require('zlib').gzipSync(Buffer.alloc(1e6))`, {eval: true});
zlib.gzip(Buffer.alloc(1e6), () => require('fs').promises.readdir('/'));
"""


@pytest.mark.parametrize("command", [
    pytest.param([PYTHON, "-c", THREADED_PYTHON], id="python"),
    pytest.param(["PYTHONMALLOC=malloc", PYTHON, "-c", THREADED_PYTHON], id="python-malloc"),
    pytest.param(["node", "-e", THREADED_NODE], id="node")])
def test_a_runtime_has_no_false_leak_at_exit(lab, command):
    need_commands("node")
    lab.record(*command, **EVERY_BLOCK)
    assert unreachable_bytes(lab.report()) == 0


# valgrind finds the launcher's too. HotSpot never deletes its watcher thread, nor C1's first arena.
JVM_LOSES = "JLI_MemAlloc", "WatcherThread::start", "Compiler::initialize"
JAVA = """public class Main {
    public static void main(String[] words) {
        System.out.println(java.util.stream.IntStream.range(0, 2000000).parallel()
            .mapToObj(Integer::toString).mapToLong(String::length).sum());
    }
}"""


@pytest.mark.full
def test_a_jvm_has_only_its_known_leaks(lab):
    need_commands("java", "javac")
    (lab.work / "Main.java").write_text(JAVA)
    lab.must(["javac", "Main.java"])
    lab.record("java", "-Xmx128m", "-XX:-UsePerfData", "Main", **EVERY_BLOCK)
    report = lab.report()
    assert unreachable_bytes(report) < 10_000
    for finding in report["findings"]:
        if finding["kind"] == "leak":
            assert set(finding["stacks"][0]) & set(JVM_LOSES), finding


@pytest.mark.parametrize("min_heap_size", [None, 0])
def test_threads_that_are_busy_at_exit_have_no_false_leak(lab, glibc, min_heap_size):
    lab.compile(ROOT / "tests" / "e2e" / "programs" / "busy_threads.cc", "-o", "busy")
    for _ in range(5):
        lab.record("./busy", **{**EVERY_BLOCK, "min_heap_size": min_heap_size})
        assert unreachable_bytes(lab.report()) == 0


@pytest.mark.full
@pytest.mark.parametrize("min_heap_size", [None, 0])
def test_busy_threads_have_no_false_leak_in_snapshots(lab, glibc, min_heap_size):
    lab.compile(ROOT / "tests" / "e2e" / "programs" / "busy_threads.cc", "-o", "busy")
    server = lab.start_until_ready(
        lab.preloaded("./busy", "wait", **{**EVERY_BLOCK, "min_heap_size": min_heap_size}))
    for _ in range(10):
        lab.must([lab.command, "snapshot", server.pid, "-o", "now.pftrace"])
        assert unreachable_bytes(lab.report("now.pftrace")) == 0


@pytest.mark.full
@pytest.mark.parametrize("allocator, min_heap_size", [
    ("libjemalloc.so.2", None), ("libjemalloc.so.2", 0), ("libc.so.6", None), ("libc.so.6", 0)])
def test_redis_under_load_has_no_false_leak_and_a_planted_one_is_named(lab, allocator,
                                                                       min_heap_size):
    """Redis is linked with jemalloc. With libc in front, that one's malloc takes its place."""
    need_commands("redis-check-rdb", "redis-cli", "redis-benchmark")
    (lab.work / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    lab.compile(SOURCE.with_name("redis_module.cc"), "-shared", "-fPIC", "-o", "plant.so")
    server = lab.start(lab.preloaded(
        "./redis-server", "--port", 0, "--unixsocket", "r.sock", "--save", "", "--logfile", "r.log",
        "--loadmodule", "./plant.so", preload=f"{lab.library}:{allocator}",
        **{**EVERY_BLOCK, "min_heap_size": min_heap_size}))
    eventually(lambda: lab.run(["redis-cli", "-s", "r.sock", "ping"]).status == 0, "Redis")
    load = lab.start(["sh", "-c", "exec redis-benchmark -s r.sock -l -q -n 5000 -c 8 -r 20000 "
                      "-t set,lpush,lpop,sadd,spop,hset,zadd >/dev/null"], subprocess.DEVNULL)

    def snapshot():
        lab.must([lab.command, "snapshot", server.pid, "-o", "now.pftrace"])
        return lab.report("now.pftrace")

    for _ in range(20):
        report = snapshot()
        assert unreachable_bytes(report) == 0, report["top"].get("unreachable")
    lab.must(["redis-cli", "-s", "r.sock", "-r", 50, "plant"])
    report = snapshot()
    assert [finding["function"] for finding in report["findings"]
            if finding["kind"] == "leak"] == ["plant_command"]
    assert load.poll() is None and report["processes"][0]["heap"]["allocations"] > 1000
