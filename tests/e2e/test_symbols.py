"""A trace of a stripped program, symbolized afterwards, is the trace of the unstripped one."""
import functools
import http.server
import re
import shutil
import stat
import threading

import pytest

from harness.lab import BUILD
from harness.needs import need_commands, need_library
from harness.perfetto import arg

SOURCE = r"""
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

static struct { long before; pthread_mutex_t lock; } table = {1, PTHREAD_MUTEX_INITIALIZER};
void *volatile kept;

INLINED void inner(void) { kept = malloc(20000); }
static CALLED void outer(void) { inner(); kept = malloc(30000); }

static CALLED void *want(void *unused)
{
    pthread_mutex_lock(&table.lock);
    pthread_mutex_unlock(&table.lock);
    return unused;
}

static CALLED void hold(void)
{
    pthread_t thread;
    pthread_mutex_lock(&table.lock);
    pthread_create(&thread, NULL, want, NULL);
    while (__atomic_load_n(&table.lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    pthread_mutex_unlock(&table.lock);
    pthread_join(thread, NULL);
}

int main(void)
{
    outer();
    hold();
    return 0;
}
"""
FRAMES = """select distinct f.name from stack_profile_frame f
            join stack_profile_mapping m on m.id = f.mapping where m.name glob '*/app' order by 1"""
CALLERS = f"""select distinct name, {arg('caller')}, {arg('lock')}, {arg('holder_caller')}
              from slice where name in ('malloc', 'pthread_mutex_lock') order by 1, 2"""


class App:
    """The stripped program is gone by the time anyone symbolizes, as on another machine."""

    def __init__(self, lab):
        need_commands("objcopy", "readelf", "strip")
        self.lab, self.path, self.symbols = lab, lab.work / "app", lab.new_folder("symbols")
        self.unstripped = self.build(self.symbols / "app", SOURCE)
        notes = lab.must(["readelf", "-n", self.unstripped]).stdout
        self.build_id = re.search(r"Build ID: (\w+)", notes)[1]

    def build(self, path, text):
        (self.lab.work / "app.c").write_text(text)
        self.lab.must(["cc", "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls",
                       "-Wl,--build-id", "app.c", "-o", path])
        return path

    def record(self, strip="--strip-all", **settings):
        shutil.copy(self.unstripped, self.path)
        if strip:
            self.lab.must(["strip", strip, self.path])
        self.lab.record(self.path, min_wait_time=0, **settings)
        self.path.unlink()

    def view(self):
        return self.lab.leaks(), self.lab.column(FRAMES), self.lab.sql(CALLERS)

    def symbolize(self, *flags):
        outcome = self.lab.sanitized("symbolize", self.lab.trace, *flags)
        assert (outcome.status, outcome.stdout) == (0, ""), outcome
        return outcome


@pytest.fixture
def app(lab):
    return App(lab)


@pytest.mark.parametrize("strip, settings", [
    ("--strip-all", {}), ("--strip-debug", {}), ("--strip-all", {"stack_pattern": "libc*"})])
def test_the_result_is_as_if_recorded_with_symbols(lab, app, strip, settings):
    app.record(strip=None, **settings)
    expected = app.view()
    assert ["malloc", "inner (app.c:12)", "", ""] in expected[2]
    assert ["pthread_mutex_lock", "want (app.c:17)", "table+0x8", "hold (app.c:25)"] in expected[2]

    app.record(strip, **settings)
    assert app.view() != expected
    assert app.symbolize("--debug-dir", app.symbols).lines_with("gained a name")
    assert app.view() == expected
    assert [lock["lock"] for lock in lab.report()["locks"]] == ["table+0x8"]


def test_a_sysroot_with_a_debug_package(lab, app):
    app.record()
    root = lab.new_folder("root")
    debug_file = root / "usr/lib/debug/.build-id" / app.build_id[:2] / f"{app.build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    lab.must(["objcopy", "--only-keep-debug", app.unstripped, debug_file])
    app.symbolize("--sysroot", root)
    assert lab.leaks()["inner"] == 20000


def test_another_build_gives_no_names(lab, app):
    app.record()
    before = lab.trace.read_bytes()
    app.build(app.path, SOURCE.replace("30000", "40000"))
    said = app.symbolize("--debug-dir", lab.work)
    (line,) = said.lines_with("another build")
    assert app.build_id in line and lab.trace.read_bytes() == before


def test_names_survive_where_the_files_are_missing(lab, app):
    app.record(strip="--strip-debug")
    expected = app.view()
    app.symbolize("--sysroot", lab.new_folder("empty"), "-o", lab.trace)
    assert app.view() == expected


def test_another_output_leaves_the_trace_alone_and_stays_private(lab, app):
    app.record(capture_io_size=16)
    before, named = lab.trace.read_bytes(), lab.work / "named.pftrace"
    app.symbolize("--debug-dir", lab.work, "--debug-dir", app.symbols, "-o", named)
    assert lab.trace.read_bytes() == before and stat.S_IMODE(named.stat().st_mode) == 0o600
    assert lab.report(named)["locks"][0]["lock"] == "table+0x8"


def test_a_damaged_trace_is_not_replaced(lab, app):
    app.record()
    damaged = lab.trace.read_bytes()[:-20]
    lab.trace.write_bytes(damaged)
    assert lab.sanitized("symbolize", lab.trace, "--debug-dir", app.symbols).status == 2
    assert lab.trace.read_bytes() == damaged


@pytest.mark.parametrize("command", ["report", "diff", "export"])
def test_commands_that_read_traces_take_the_flags(lab, app, command):
    empty = lab.work / "empty.pftrace"
    lab.record("true")
    lab.trace.rename(empty)
    app.record()
    words = {"report": ["report", "--json"], "diff": ["diff", "--json", empty],
             "export": ["export", "--format", "folded"]}[command] + [lab.trace]
    assert "outer" not in lab.sanitized(*words).stdout
    assert "outer" in lab.sanitized(*words, "--debug-dir", app.symbols).stdout


@pytest.mark.parametrize("flags, cause", [
    (["--sysroot", "nowhere"], "nowhere: No such file"),
    (["--debug-dir", "/dev/null", "--debug-dir", "."], "/dev/null: Not a directory"),
    (["--debuginfod"], "DEBUGINFOD_URLS")])
def test_a_flag_that_cannot_work_is_refused(lab, flags, cause):
    lab.record("true")
    outcome = lab.sanitized("symbolize", lab.trace, *flags)
    assert outcome.status == 2 and len(outcome.said) == 1 and outcome.lines_with(cause)


@pytest.fixture
def server(lab):
    """Serves a folder on loopback, and notes what was asked for."""
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            self.server.asked.append(self.path)

    folder = lab.new_folder("served")
    with http.server.HTTPServer(("127.0.0.1", 0),
                                functools.partial(Handler, directory=folder)) as server:
        server.asked, server.folder = [], folder
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_debuginfod_is_asked_only_on_request(lab, app, server):
    need_library("libdebuginfod.so.1")
    app.record()
    path = f"buildid/{app.build_id}/debuginfo"
    (server.folder / path).parent.mkdir(parents=True)
    shutil.copy(app.unstripped, server.folder / path)
    command = ["env", f"DEBUGINFOD_URLS=http://127.0.0.1:{server.server_port}", "no_proxy=*",
               f"DEBUGINFOD_CACHE_PATH={lab.work / 'cache'}", BUILD / "libtrace", "symbolize",
               lab.trace]
    lab.must(command)
    assert not server.asked and "inner" not in lab.leaks()
    lab.must([*command, "--debuginfod"])
    assert f"/{path}" in server.asked and lab.leaks()["inner"] == 20000


def test_a_caller_that_turns_out_to_be_a_system_header_gives_way(lab, app):
    (lab.work / "helper.c").write_text("""#include <stdlib.h>
        # 1 "/usr/include/helper.h"
        void *volatile kept;
        void helper(int second) { kept = second ? malloc(20000) : calloc(1, 30000); }""")
    (lab.work / "main.c").write_text("""void helper(int);
        int main(int count, char **words) { for (int i = 0; i <= count; i++) helper(i); }""")
    lab.must(["cc", "-g", "-shared", "-fPIC", "helper.c", "-o", app.symbols / "libhelper.so"])
    lab.must(["strip", app.symbols / "libhelper.so", "-o", "libhelper.so"])
    lab.must(["cc", "-g", "main.c", "./libhelper.so", "-o", "app"])
    lab.record("./app", stack_pattern="app")
    callers = f"select distinct {arg('caller')} from slice where {arg('bytes')} in (20000, 30000)"
    assert lab.column(callers) == ["helper"]
    app.symbolize("--debug-dir", app.symbols)
    assert lab.column(callers) == ["main (main.c:2)"] and lab.leaks() == {"main": 50000}
