"""Damaged and foreign files, given to the sanitized command."""
import json
import os
import random
import shutil
from pathlib import Path

import pytest

DAMAGES = 20
EXTREMES = 0, 1, 0x7fffffff, 0x80000000, 0xffffffff


def assert_refused(outcome, path):
    assert outcome.status == 2, outcome.stderr
    (line,) = outcome.stderr.splitlines()
    assert line.startswith("libtrace:") and Path(path).name in line


def survives(outcome, path):
    """Tells whether there was a result; anything else must be a clear refusal."""
    if outcome.status != 0:
        assert_refused(outcome, path)
    return outcome.status == 0


def is_marked_partial(outcome):
    return json.loads(outcome.stdout).get("partial") is True


def used_words(path):
    """Returns the offsets of the 32-bit words that are not zero."""
    offsets, zeros = [], bytes(4096)
    with open(path, "rb") as file:
        start = 0
        while start < path.stat().st_size:
            try:
                start = os.lseek(file.fileno(), start, os.SEEK_DATA)
            except OSError:
                break
            page = os.pread(file.fileno(), len(zeros), start)
            if page != zeros:
                offsets += [start + at for at in range(0, len(page), 4) if any(page[at:at + 4])]
            start += len(page)
    return offsets


def scribble(path, offsets, chance):
    with open(path, "r+b") as file:
        for offset in chance.sample(offsets, chance.choice((1, 4, 32))):
            word = chance.choice((chance.getrandbits(32), chance.getrandbits(16), *EXTREMES))
            os.pwrite(file.fileno(), word.to_bytes(4, "little"), offset)


@pytest.fixture
def recording(lab):
    script = f"{lab.program('stacks')}; exec {lab.program('ending')} wait"
    command = lab.preloaded("sh", "-c", script, min_wait_time=0, capture_io_size=64,
                            buffer_size="256K")
    return lab.abandon(lab.start_until_ready(command))


def copy_of(lab, path):
    copy = lab.work / f"damaged{path.suffix}"
    lab.must(["cp", "--sparse=always", path, copy])
    return copy


@pytest.mark.parametrize("kind", ["missing", "empty", "text", "noise", "elf", "folder", "fifo"])
def test_a_foreign_file_is_refused(lab, kind):
    path = lab.work / kind
    {"missing": lambda: None, "empty": path.touch, "folder": path.mkdir,
     "text": lambda: path.write_text("not a trace\n" * 100000),
     "noise": lambda: path.write_bytes(random.Random(1).randbytes(1 << 20)),
     "elf": lambda: shutil.copy(lab.command, path), "fifo": lambda: os.mkfifo(path)}[kind]()
    assert_refused(lab.sanitized("report", "--json", path), path)
    assert_refused(lab.sanitized("recover", path, "-o", lab.trace), path)
    assert not lab.trace.exists() and path.exists() == (kind != "missing")


def test_a_truncated_trace_is_refused_or_marked(lab):
    lab.record(lab.program("stacks"))
    whole = lab.trace.read_bytes()
    assert not is_marked_partial(lab.sanitized("report", "--json", lab.trace))
    for length in 1, len(whole) - 1, *random.Random(1).sample(range(len(whole)), DAMAGES):
        lab.trace.write_bytes(whole[:length])
        outcome = lab.sanitized("report", "--json", lab.trace)
        assert not survives(outcome, lab.trace) or is_marked_partial(outcome), length


def test_a_scribbled_trace(lab):
    lab.record(lab.program("stacks"))
    offsets = used_words(lab.trace)
    for seed in range(DAMAGES):
        damaged = copy_of(lab, lab.trace)
        scribble(damaged, offsets, random.Random(seed))
        outcome = lab.sanitized("report", "--json", damaged)
        assert not survives(outcome, damaged) or json.loads(outcome.stdout)["schema"] == 1


def test_a_truncated_recording_is_refused_or_marked(lab, recording):
    offsets = used_words(recording)
    for length in 4, offsets[-1], *random.Random(1).sample(offsets, DAMAGES // 2):
        damaged = copy_of(lab, recording)
        os.truncate(damaged, length)
        if survives(lab.sanitized("recover", damaged, "-o", lab.trace), damaged):
            assert is_marked_partial(lab.sanitized("report", "--json", lab.trace)), length


def test_a_scribbled_recording(lab, recording):
    offsets, results = used_words(recording), 0
    for seed in range(DAMAGES):
        damaged = copy_of(lab, recording)
        scribble(damaged, offsets, random.Random(seed))
        if survives(lab.sanitized("recover", damaged, "-o", lab.trace), damaged):
            assert lab.sanitized("report", "--json", lab.trace).status == 0, seed
            results += 1
    assert results, "one wrong word must not always cost the whole recording"


@pytest.mark.parametrize("damage", ["removed", "replaced", "truncated", "fifo"])
def test_a_changed_program_lends_no_wrong_names(lab, recording, damage):
    program = lab.program("ending")
    original = program.read_bytes()
    program.unlink()
    if damage == "fifo":
        os.mkfifo(program)
    elif damage != "removed":
        program.write_bytes(lab.command.read_bytes() if damage == "replaced" else original[:2000])
    outcome = lab.sanitized("recover", recording, "-o", lab.trace)
    assert outcome.status == 0, outcome.stderr
    leaks = lab.leaks()
    assert leaks["keep_block"] == 30000
    assert [name[:9] for name, size in leaks.items() if size == 20000] == ["ending+0x"]


def test_a_scribbled_program(lab, recording):
    program = lab.program("stacks")
    original, offsets = program.read_bytes(), used_words(program)
    for seed in range(DAMAGES // 2):
        program.write_bytes(original)
        scribble(program, offsets, random.Random(seed))
        outcome = lab.sanitized("recover", copy_of(lab, recording), "-o", lab.trace)
        assert outcome.status == 0, (seed, outcome.stderr)
