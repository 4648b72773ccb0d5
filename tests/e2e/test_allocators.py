"""The scan's verdict on jemalloc, tcmalloc and mimalloc."""
import subprocess

import pytest

from harness.lab import ROOT
from harness.needs import need_library

PROGRAMS = ROOT / "tests" / "e2e" / "programs"
ALLOCATORS = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
              "mimalloc": "libmimalloc.so"}
LOST = {"lose_plain": 5000, "lose_large": 3000000, "lose_resized": 7000, "lose_aligned": 8192,
        "lose_new": 9000, "lose_aligned_new": 10240, "lose_member": 11000}


@pytest.fixture(params=ALLOCATORS)
def allocator(request):
    return need_library(ALLOCATORS[request.param])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("allocators") / "any_allocator"
    subprocess.check_call(["c++", "-std=c++17", "-O2", "-g", "-pthread", "-fno-builtin",
                           f"-I{ROOT}", PROGRAMS / "any_allocator.cc", "-o", path, "-ldl"])
    return path


def lost(report):
    return {finding["function"]: finding["bytes"] for finding in report["findings"]
            if finding["kind"] == "leak"}


def unreachable(report):
    return [process["heap"]["unreachable_bytes"] for process in report["processes"]]


def reasons(report):
    return " ".join(entry["reason"] for entry in report["unchecked"])


@pytest.mark.parametrize("order, exact", [("{ours}:{its}", None), ("{its}:{ours}", None),
                                          ("{ours}:{its}", 1)], ids=["after", "before", "exact"])
def test_lost_blocks_are_named_and_kept_ones_are_not(lab, allocator, program, order, exact):
    lab.record(program, "lose", preload=order.format(ours=lab.library, its=allocator), exact=exact)
    report = lab.report()
    assert lost(report) == LOST
    assert unreachable(report) == [sum(LOST.values())]


def test_a_healthy_program_has_no_finding(lab, allocator, program):
    outcome = lab.record(program, preload=f"{lab.library}:{allocator}")
    assert unreachable(lab.report()) == [0] and lab.report()["findings"] == []
    assert not outcome.lines_with("not scanned")


def test_untracked_blocks_count(lab, allocator, program):
    lab.record(program, "lose-untracked", preload=f"{lab.library}:{allocator}")
    assert unreachable(lab.report()) == [3 * 48]


def test_a_forked_child_knows_the_blocks_that_it_inherited(lab, allocator, program):
    lab.record(program, "fork", preload=f"{lab.library}:{allocator}", leaks="all")
    assert unreachable(lab.report()) == [0, 12000]


def test_a_block_in_realloc_keeps_what_it_points_to(lab, allocator, program):
    for _ in range(3):
        lab.record(program, "resize", preload=f"{lab.library}:{allocator}")
        assert unreachable(lab.report()) == [0]


def test_a_snapshot(lab, allocator, program):
    process = lab.start_until_ready(
        lab.preloaded(program, "lose", "wait", preload=f"{lab.library}:{allocator}"))
    lab.await_sleep(process)
    lab.must([lab.command, "snapshot", process.pid, "-o", "now.pftrace"])
    assert lost(lab.report("now.pftrace")) == LOST


def test_without_bounds_a_snapshot_says_why_it_cannot_scan(lab, allocator, program):
    process = lab.start_until_ready(
        lab.preloaded(program, "lose", "wait", preload=f"{lab.library}:{allocator}", leaks="off"))
    lab.must([lab.command, "snapshot", process.pid, "-o", "now.pftrace", "--leaks", "all"])
    report = lab.report("now.pftrace")
    assert unreachable(report) == [None] and "--leaks off" in reasons(report)


# ---- Large blocks, and odd sizes ----

def run_large_blocks(lab, way, allocator, *settings, program=None):
    """Returns the megabytes of address space that it had at its end."""
    return int(lab.record("env", f"LD_PRELOAD={lab.library}:{allocator}", *settings,
                          program or lab.program("large_blocks"), way, leaks="all").stdout)


def test_the_maps_of_regions_that_are_given_back_are_used_again(lab):
    assert run_large_blocks(lab, "come-and-go", need_library(ALLOCATORS["mimalloc"])) < 1000
    assert unreachable(lab.report())[-1] == 0


def test_a_reservation_needs_no_maps(lab):
    megabytes = run_large_blocks(lab, "nothing", need_library(ALLOCATORS["mimalloc"]),
                                 "MIMALLOC_RESERVE_OS_MEMORY=4GiB")
    assert 4096 < megabytes < 4096 + 200
    assert unreachable(lab.report())[-1] == 0


def test_an_exit_during_a_large_realloc_gets_a_true_verdict_or_none(lab, allocator):
    for _ in range(3):
        run_large_blocks(lab, "move", allocator)
        report = lab.report()
        if unreachable(report)[-1] is None:
            assert "in realloc" in reasons(report)
        else:
            assert lost(report) == {"lose_behind_freed_table": 500000}


def test_a_round_address_inside_a_block_is_no_pointer_to_it(lab):
    def finds_it():
        run_large_blocks(lab, "round", need_library(ALLOCATORS["jemalloc"]))
        return unreachable(lab.report())[-1] == 2 << 20

    # In one layout of thirty, two numbers in libm's unwind tables spell such an address too.
    assert any(finds_it() for _ in range(8))


def test_an_empty_block_is_not_read(lab):
    run_large_blocks(lab, "empty", need_library("libtcmalloc_minimal_debug.so.4"),
                     "TCMALLOC_PAGE_FENCE=1")
    assert unreachable(lab.report())[-1] == 0


@pytest.mark.parametrize("name, predictor", [("jemalloc", "nallocx"), ("tcmalloc", "tc_nallocx"),
                                             ("mimalloc", "mi_good_size")])
def test_a_spare_end_that_was_predicted_keeps_blocks(lab, name, predictor):
    library = need_library(ALLOCATORS[name])
    lab.compile(PROGRAMS / "large_blocks.c", f"-DPREDICTOR={predictor}", "-o", "spare", library)
    run_large_blocks(lab, "spare", library, program="./spare")
    assert unreachable(lab.report())[-1] == 0


# ---- Ways to an allocator's own functions ----

@pytest.mark.parametrize("way", ["dlsym", "plugin", "deep-plugin"])
def test_a_late_way_to_mallocx_counts(lab, way):
    jemalloc = need_library(ALLOCATORS["jemalloc"])
    lab.compile(PROGRAMS / "jemalloc_user.c", "-DPLUGIN", "-shared", "-fPIC", "-o", "plugin.so",
                jemalloc)
    lab.record(lab.program("jemalloc_user"), way, preload=f"{lab.library}:{jemalloc}")
    assert lost(lab.report()) == {"lose_one_of_two": 30000}


def test_glibcs_programs_find_no_other_allocator(lab):
    assert lab.record(lab.program("jemalloc_user"), "dlsym").stdout == "no jemalloc\n"


@pytest.mark.parametrize("way", ["reset", "unseen-free"])
def test_blocks_that_go_unseen_end_the_verdict(lab, way):
    jemalloc = need_library(ALLOCATORS["jemalloc"])
    offset = lab.must(["nm", "-D", jemalloc]).stdout.partition(" T dallocx")[0].split()[-1]
    lab.record(lab.program("jemalloc_user"), way, offset, preload=f"{lab.library}:{jemalloc}")
    report = lab.report()
    assert unreachable(report) == [None] and "could not all be followed" in reasons(report)


def test_a_function_that_we_lack_ends_the_verdict(lab):
    (lab.work / "wide.c").write_text("""#include <mimalloc.h>
        int main(void) { return !mi_wcsdup((const unsigned short[]){1, 0}); }""")
    need_library(ALLOCATORS["mimalloc"])
    lab.compile(lab.work / "wide.c", "-o", "wide", "-lmimalloc")
    lab.record("./wide")
    assert "could not all be followed" in reasons(lab.report())


@pytest.mark.parametrize("is_noted", [True, False])
def test_an_allocator_beside_malloc_gets_a_note_if_a_module_imports_from_it(lab, is_noted):
    jemalloc = need_library(ALLOCATORS["jemalloc"])
    (lab.work / "beside.c").write_text("""#include <stddef.h>
        void *mallocx(size_t, int);
        int main(void) { return IMPORTS && !mallocx(100, 0); }""")
    lab.compile(lab.work / "beside.c", f"-DIMPORTS={int(is_noted)}", "-o", "beside", jemalloc)
    outcome = lab.record("./beside", preload=f"{lab.library}:libc.so.6:{jemalloc}")
    assert bool(outcome.lines_with("does not provide its malloc")) == is_noted
