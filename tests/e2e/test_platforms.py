"""Other compilers, C libraries and processors."""
import fnmatch
import os

import pytest

from harness.lab import ROOT
from harness.needs import need_commands
from test_cases import CASES, check_trace, compile_case, read_header, run_case

# `make check-aarch64` sets this, and makes aarch64 programs runnable.
EMULATED = bool(os.environ.get("TEST_EMULATED"))
BEYOND_EMULATION = {
    "clone_shared_memory": "qemu-user refuses most forms of clone",
    "deep_recursion": "qemu-user's mremap cannot map more of a shared file",
    "drop_*": "the user namespace has one user",
    "fork_without_handlers": "qemu-user ignores MADV_WIPEONFORK",
    "io_copies_and_sockets": "it runs this machine's shell",
    "jit_frames": "it holds x86-64 code",
    "mutex_kinds": "qemu-user has no robust futexes",
    "rlimit_as": "qemu-user ignores RLIMIT_AS",
    "scrubbed_environment": "qemu-user needs its own variables",
    "seccomp_*": "qemu-user refuses seccomp filters",
    "single_threaded": "qemu-user has a thread of its own",
    "spawn_family": "it runs this machine's shell",
    "subreaper": "qemu-user refuses PR_SET_CHILD_SUBREAPER",
    "with_address_sanitizer": "the emulated system has no sanitizer runtime",
}


def test_musl_is_refused_in_one_line(lab):
    need_commands("make", "musl-gcc")
    outcome = lab.run(["make", "-s", "-k", "-C", ROOT, f"BUILD={lab.work}", "CC=musl-gcc"])
    said = [line for line in outcome.stderr.splitlines() if not line.startswith("make")]
    assert outcome.status != 0 and len(said) == 1 and "needs glibc" in said[0], outcome


@pytest.mark.skipif(not EMULATED, reason="run by `make check-aarch64`")
@pytest.mark.parametrize("source", [
    pytest.param(source, id=source.stem) for folder in ("timeline", "transparency")
    for source in sorted((CASES / folder).glob("*.c*")) if EMULATED])
def test_emulated_case(lab, source):
    """qemu-user refuses the clone that hides the watcher, so the command converts afterwards."""
    for pattern, reason in BEYOND_EMULATION.items():
        if fnmatch.fnmatch(source.stem, pattern):
            pytest.skip(reason)
    header = read_header(source)
    compile_case(lab, source, header)
    program = f"./{source.stem}"
    untraced = run_case(lab, header, [program])
    assert run_case(lab, header, lab.preloaded(*header["env"], program)) == untraced
    (recording,) = lab.recordings()
    lab.recover(recording)
    check_trace(lab, header)
