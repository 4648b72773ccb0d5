"""The fast unwinder against libunwind and libgcc, and under bad conditions."""
import os
import platform
import re
import subprocess

import pytest

from harness.lab import BUILD, ENVIRONMENT, PATIENCE_S, PYTHON, WORKLOADS

PROGRAMS = BUILD / "tests" / "unwind"
# `make check-unwind-aarch64` sets this to a qemu-user command line.
EMULATOR = os.environ.get("TEST_EMULATOR", "").split()
REFERENCES = ["libgcc"] if EMULATOR else ["libgcc", "libunwind"]

native = pytest.mark.skipif(bool(EMULATOR), reason="the emulated system has only libc")


def run(command, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    if EMULATOR:
        prefix = EMULATOR + [word for setting in settings for word in ("-E", setting)]
    else:
        prefix = ["env", *settings]
    result = subprocess.run([*prefix, *map(str, command)], cwd=WORKLOADS, env=ENVIRONMENT,
                            stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            timeout=PATIENCE_S)
    assert result.returncode == 0, result.stderr
    return result


def compare(program, command, **variables):
    """Runs the command under the oracle, and returns the named program's score."""
    said = run(command, LD_PRELOAD=PROGRAMS / "oracle.so", **variables).stderr
    scores = {name: {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", rest)}
              for name, rest in re.findall(r"^oracle: program=(\S+) (.*)$", said, re.MULTILINE)}
    assert all(score["mismatches"] == 0 for score in scores.values()), said
    return scores[program]


def scenario(name, reference, depth=64):
    return compare("scenarios", [PROGRAMS / "scenarios", name],
                   ORACLE_REFERENCE=reference, ORACLE_DEPTH=depth)


@native
def test_sqlite():
    score = compare("sqlite3", ["sqlite3", "-batch", "-init", "/dev/null", ":memory:",
                                ".parameter set @rows 20000", ".read orders.sql"])
    assert score["compared"] > 100_000


@native
@pytest.mark.parametrize("depth", [16, 256])
def test_python(depth):
    score = compare("python3", [PYTHON, "-B", "json_ast.py", "0.1"],
                    PYTHONMALLOC="malloc", ORACLE_DEPTH=depth)
    assert score["compared"] > 200_000


@native
def test_compiler():
    score = compare("cc1plus", ["g++", "-std=c++17", "-S", "headers.cpp", "-o", "/dev/null"])
    assert score["compared"] > 200_000 and score["truncated"] > 1000


@pytest.mark.parametrize("depth", [1, 2, 7, 64, 256])
@pytest.mark.parametrize("name", ["wander", "repeat"])
def test_changing_stacks_at_each_depth_limit(name, depth):
    score = scenario(name, REFERENCES[-1], depth)
    assert score["compared"] >= 20_000 and score["truncated"] > 100


@pytest.mark.parametrize("reference", REFERENCES)
@pytest.mark.parametrize("name, walks", [
    ("threads", 24_000), ("unusual_frames", 1500), ("coroutines", 2000), ("generated_code", 1000),
    ("fork_from_thread", 2000)])
def test_kinds_of_stack(name, walks, reference):
    assert scenario(name, reference, 256)["compared"] >= walks


@pytest.mark.parametrize("reference", REFERENCES)
@pytest.mark.parametrize("name", ["signals", "signals_in_thread"])
def test_nested_signal_handlers_on_either_stack(name, reference):
    assert scenario(name, reference)["interrupted"] == 3000


def test_interruption_by_a_timer():
    assert scenario("timer_signals", "libgcc")["interrupted"] >= 1000


@native
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the trap flag")
def test_interruption_at_every_instruction():
    assert scenario("single_steps", "libgcc")["interrupted"] > 1000


@pytest.mark.parametrize("name", [
    "corrupt_own_stack", "corrupt_other_stack", "other_stack_shrinks", "stack_use",
    "no_system_calls", "module_replaced", "frame_pointers", "early_end", "interrupted_anywhere"])
@pytest.mark.parametrize("program", ["limits", "limits_without_header"])
def test_limits(program, name):
    run([PROGRAMS / program, name])
