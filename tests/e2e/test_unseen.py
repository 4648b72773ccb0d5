"""What cannot be seen is stated, in the summary and in the trace."""
import os
import shutil

import pytest

from harness.needs import NOBODY, need_root


def assert_unseen(lab, outcome, word):
    assert outcome.lines_with(word), outcome.stderr
    assert not outcome.lines_with("no leaks")
    assert lab.column("select distinct category from slice where name = 'unseen'") == ["libtrace"]


def set_id_copy(lab, program):
    need_root()
    copy = shutil.copy(program, lab.work / "privileged")
    os.chown(copy, NOBODY, NOBODY)
    os.chmod(copy, 0o4755)
    return copy


def test_an_ordinary_tree_has_nothing_unseen(lab):
    lab.record("sh", "-c", f"{lab.program('ending')} return | cat; ./missing; true")
    assert not lab.sql("select 1 from slice where name = 'unseen'")


@pytest.mark.parametrize("script", ["{}; true", "({}); true", "exec {}"],
                         ids=["vfork", "fork", "exec"])
def test_a_static_child(lab, script):
    outcome = lab.record("sh", "-c", script.format(lab.program("static")))
    assert outcome.stdout == "static\n"
    assert_unseen(lab, outcome, "static")


def test_a_set_id_child(lab):
    outcome = lab.record("sh", "-c", f"{set_id_copy(lab, lab.program('scale'))}; true")
    assert_unseen(lab, outcome, "privileged")


def test_an_executable_with_its_own_malloc(lab):
    assert_unseen(lab, lab.record(lab.program("own_malloc")), "malloc")


def test_io_uring(lab):
    program = lab.program("io_uring")
    if lab.run([program]).status:
        pytest.skip("this kernel refuses io_uring")
    assert_unseen(lab, lab.record(program), "io_uring")


def test_stdio_is_counted_or_declared_unseen(lab):
    (lab.work / "input").write_text("line\n")
    command = lab.preloaded("sed", "-n", "w copy", "input")
    outcome = lab.must([lab.program("keep_read_only"), *command])
    if lab.files()[str(lab.work / "copy")]["written_bytes"] != len("line\n"):
        assert_unseen(lab, outcome, "stdio")


def test_run_warns_of_a_static_program(lab):
    outcome = lab.must(lab.launched(lab.program("static")))
    assert outcome.stdout == "static\n" and outcome.lines_with("statically")


def test_run_warns_of_a_set_id_program(lab):
    assert lab.must(lab.launched(set_id_copy(lab, lab.program("scale")))).lines_with("set-")
