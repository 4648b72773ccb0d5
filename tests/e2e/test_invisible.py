"""The library brings nothing into a program that the program could notice."""
import re

import pytest

from harness.lab import ROOT
from harness.needs import need_commands, need_library


def defined_symbols(lab, library):
    listing = lab.must(["nm", "--dynamic", "--defined-only", library]).stdout
    return {line.split()[-1].split("@")[0] for line in listing.splitlines()
            if line.split()[-2] != "A"}  # Those are the names of versions.


def test_the_library_needs_only_libc(lab):
    need_commands("readelf")
    needed = re.findall(r"NEEDED.*\[(.*)\]", lab.must(["readelf", "-d", lab.library]).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_the_library_exports_only_hooks_and_its_api(lab):
    need_commands("nm")
    hookable = set().union(*(defined_symbols(lab, need_library(name))
                             for name in ("libc.so.6", "libstdc++.so.6")))
    hookable |= {"free_sized", "free_aligned_sized"}  # C23
    hookable |= {"openat2", "pidfd_open", "pidfd_getfd", "pidfd_spawn", "pidfd_spawnp"}  # recent
    hookable |= {"io_uring_queue_init", "io_uring_queue_init_params"}  # liburing
    hookable |= {"__asan_default_options", "__gmon_start__"}
    exported = defined_symbols(lab, lab.library)
    assert {"malloc", "_Znwm", "write", "pthread_mutex_lock"} <= exported
    assert not {name for name in exported - hookable if not name.startswith("libtrace_")}
    assert not {name for name in exported if name.startswith("_Unwind_")}


def test_the_page_of_calls_says_which_are_hooked(lab):
    need_commands("nm")
    hooked, not_hooked = (
        set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|.*", part, re.M))))
        for part in (ROOT / "docs" / "calls.md").read_text().split("\n## Not hooked\n"))
    exported = defined_symbols(lab, lab.library)
    assert "read" in hooked and "dlopen" in not_hooked
    assert not hooked - exported
    assert not not_hooked & exported


@pytest.mark.parametrize("min_heap_size", [None, 0], ids=["default", "exact"])
def test_a_program_sees_the_same_process(lab, min_heap_size):
    program = lab.program("introspect")
    assert lab.record(program, min_heap_size=min_heap_size).own == lab.run([program]).own
    assert lab.leaks()["leak_without_descriptors"] == 20000


def test_a_closed_pipe_ends_while_the_program_runs(lab):
    script = "echo ready; exec >&-; read line"
    process = lab.start_until_ready(lab.preloaded("sh", "-c", script))
    lab.watcher()
    assert process.stdout.read() == ""
    assert process.poll() is None


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_standard_descriptors(lab, closed):
    lab.must(["sh", "-c", f'exec "$@" {closed}', "sh",
              *lab.preloaded(lab.program("ending"), "return")])
    assert (lab.work / "last").read_text() == "words"
    assert lab.leaks()["leak_before_end"] == 20000


@pytest.mark.parametrize("name", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"])
def test_a_preloaded_allocator_stays_the_real_one(lab, name):
    allocator, program = need_library(name), lab.program("allocator")
    untraced = lab.must(["env", f"LD_PRELOAD={allocator}", program])
    assert untraced.stdout != lab.must([program]).stdout

    assert lab.record(program, preload=f"{lab.library}:{allocator}").own == untraced.own
    assert lab.leaks()["leak_block"] == 20000

    ahead = lab.record(program, preload=f"{allocator}:{lab.library}")
    assert ahead.own == untraced.own
    assert lab.leaks()["leak_block"] == 20000


def test_every_system_call_of_the_library_is_tried_under_an_unknown_filter():
    sources = "".join(path.read_text() for folder in ("preload", "export")
                      for path in (ROOT / folder).glob("*/*.[ch]"))
    made = set(re.findall(r"\b(?:SYS|OPTIONAL_CALL)\((?!name)(\w+)", sources))
    table = (ROOT / "preload" / "format" / "fatal_calls.c").read_text()
    assert len(made) > 40 and made - set(re.findall(r"(?:CALL\w*\(|SYS_)(\w+)", table)) == set()
