"""The fixtures and options of the end-to-end tests."""
import resource
import shutil
import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness.glibc import GLIBCS, Glibc, newer_glibc  # noqa: E402
from harness.lab import BUILD, Lab, public_folder  # noqa: E402
from harness.perfetto import Perfetto  # noqa: E402

OPTIONAL_MARKS = ("full",)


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
def newer():
    with newer_glibc() as library:
        yield library


@pytest.fixture(params=GLIBCS)
def glibc(request):
    """Runs a test on each C library."""
    return request.getfixturevalue("newer") if request.param == "newer" else Glibc()


def public_copy(library):
    with public_folder() as folder:
        for path in library, BUILD / "libtrace":
            shutil.copy(path, folder)
        yield folder


@pytest.fixture(scope="session")
def product():
    """A copy of the library and the command that any user can run."""
    yield from public_copy(BUILD / "libtrace.so")


@pytest.fixture(scope="session")
def checked_product():
    yield from public_copy(BUILD / "checked" / "libtrace.so")


@pytest.fixture(scope="session")
def perfetto():
    with Perfetto() as processor:
        yield processor


@pytest.fixture
def lab(request, perfetto):
    """What runs on each C library uses the checked build on the newer one."""
    on_newer = getattr(request.node, "callspec", None) and request.node.callspec.params.get("glibc")
    product = request.getfixturevalue("checked_product" if on_newer == "newer" else "product")
    with public_folder() as folder, Lab(folder, product, perfetto) as lab:
        yield lab
