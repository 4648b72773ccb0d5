"""The fixtures and options of the end-to-end tests."""
import contextlib
import functools
import resource
import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness.glibc import GLIBCS, prepared_glibc  # noqa: E402
from harness.lab import Lab, public_folder  # noqa: E402
from harness.perfetto import Perfetto  # noqa: E402

OPTIONAL_MARKS = "full", "emulated"


def pytest_addoption(parser):
    for mark in OPTIONAL_MARKS:
        parser.addoption(f"--{mark}", action="store_true", help=f"also run tests marked {mark}")


def pytest_configure():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def pytest_collection_modifyitems(config, items):
    unwanted = [mark for mark in OPTIONAL_MARKS if not config.getoption(mark)]
    items[:] = [item for item in items if not any(map(item.get_closest_marker, unwanted))]


@pytest.fixture(scope="session", autouse=True)
def default_signals():
    """Programs would inherit what `nohup` or a shell ignores. Exec resets a handler, though."""
    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


@pytest.fixture(scope="session")
def glibc_named():
    """Prepares each C library once, when a test first asks for it."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(prepared_glibc(name)))


@pytest.fixture(params=[pytest.param(name, marks=marks) for name, marks in GLIBCS.items()])
def glibc(request, glibc_named):
    """Runs a test on each C library. The lab's compilers and libtrace are then those for it."""
    return glibc_named(request.param)


@pytest.fixture(scope="session")
def product(glibc_named):
    """A copy of the library and the command that any user can run."""
    return glibc_named("own").folder


@pytest.fixture(scope="session")
def perfetto():
    with Perfetto() as processor:
        yield processor


@pytest.fixture
def lab(request, product, perfetto):
    if "glibc" in request.fixturenames:
        product = request.getfixturevalue("glibc").folder
    with public_folder() as folder, Lab(folder, product, perfetto) as lab:
        yield lab
