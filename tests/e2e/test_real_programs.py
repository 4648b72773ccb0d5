"""Programs that we did not write give the same result traced, in default and in exact mode."""
import re
import shutil
from pathlib import Path

import pytest

from harness.lab import PYTHON
from harness.needs import need, need_commands

SCRIPTS = Path(__file__).parent / "real"
SLOW_SCRIPTS = "java", "rustc"
SLOW_CPYTHON_TESTS = "subprocess", "threads"
CPYTHON_TESTS = {
    "subprocess": "test_subprocess -m *close_fds* -m *pass_fds* -m *env* -m *preexec*",
    "threads": "test_thread test_threading_local test_fork1 test_wait4",
    "posix": "test_posix test_fileio test_mmap test_fcntl test_resource",
    "ctypes": "test_ctypes",
}


def full_if(slow, value, name):
    return pytest.param(value, id=name, marks=[pytest.mark.full] * slow)


@pytest.fixture
def compare(lab, request):
    # Perfetto needs ten seconds to import a full default ring.
    buffer_size = None if request.config.getoption("full") else "512K"

    def run(command, result):
        expected = result(lab.must(command))
        for min_heap_size in None, 0:
            shutil.rmtree(lab.work)
            lab.new_folder(lab.work.name)
            outcome = lab.record(*command, min_heap_size=min_heap_size, buffer_size=buffer_size)
            assert result(outcome) == expected
            assert {"heap", "io"} & set(lab.column("select distinct category from slice"))
            assert lab.report()["lost"]["stacks"] == 0
            lab.trace.unlink()
    return run


@pytest.mark.parametrize("script", [full_if(script.stem in SLOW_SCRIPTS, script, script.stem)
                                    for script in sorted(SCRIPTS.glob("*.sh"))])
def test_program(compare, script):
    need_commands(*re.search(r"^# needs: (.*)", script.read_text(), re.M)[1].split())
    compare(["bash", script], lambda outcome: outcome.own)


@pytest.mark.parametrize("tests", [full_if(name in SLOW_CPYTHON_TESTS, tests, name)
                                   for name, tests in CPYTHON_TESTS.items()])
def test_cpython(lab, compare, tests):
    need(lab.run([PYTHON, "-Bc", "import test.test_posix"]).status == 0, "CPython's test suite")

    def counts(outcome):
        found = re.findall(r"^(Ran \d+ tests?|OK.*)", outcome.stdout, re.M)
        assert found
        return found

    compare([PYTHON, "-B", "-m", "test", "-v", *tests.split()], counts)
