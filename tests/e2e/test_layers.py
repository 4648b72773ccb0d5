"""scripts/check-layers, on small trees."""
import pytest

from harness.lab import ROOT


def check_layers(lab, *includes):
    """Each of the includes is "FILE HEADER"."""
    for folder in "unwind", "preload", "symbolize", "export":
        (lab.work / folder).mkdir()
    for file, header in map(str.split, includes):
        (lab.work / file).parent.mkdir(exist_ok=True)
        with open(lab.work / file, "a") as source:
            print(f'#include "{header}"', file=source)
    outcome = lab.run([ROOT / "scripts" / "check-layers", lab.work])
    return outcome.status, outcome.stderr


def test_includes_that_run_one_way_pass(lab):
    assert check_layers(
        lab, "export/cli/a.c export/cli/a.h", "export/cli/a.c export/cli/b.h",
        "export/cli/a.h export/cli/c.h", "export/cli/b.c export/cli/c.h",
        "export/cli/c.c export/base/a.h", "export/base/a.c preload/format/a.h") == (0, "")


@pytest.mark.parametrize("file, header", [
    ("unwind/new.c", "preload/base/sys.h"),
    ("preload/new.c", "symbolize/symbolize.h"),
    ("symbolize/new.c", "export/base/error.h"),
    ("export/cli/new.c", "preload/memory/heap.h")])
def test_a_dependency_in_the_wrong_direction_is_found(lab, file, header):
    assert check_layers(lab, f"{file} {header}") == (1, f"{file} may not include {header}\n")


def test_a_circle_of_folders_is_named(lab):
    assert check_layers(
        lab, "export/base/a.c export/model/b.h", "export/model/c.c export/base/d.h") == (
        1, "These folders depend on each other: export/base/ -> export/model/ -> export/base/\n")


def test_a_circle_of_modules_is_named_without_those_that_only_use_it(lab):
    assert check_layers(
        lab, "unwind/a.c unwind/b.h", "unwind/b.c unwind/c.h", "unwind/c.h unwind/d.h",
        "unwind/d.c unwind/b.h") == (
        1, "These modules depend on each other: unwind/b -> unwind/c -> unwind/d -> unwind/b\n")
