"""`libtrace diff` on two builds of one program."""
import json

import pytest

from harness.lab import ROOT

SOURCE = """
#include <fcntl.h>
#include "tests/cases/case.h"
NOINLINE void *xmalloc(size_t bytes) { return sink = malloc(bytes); }
NOINLINE void steady(void) { CHECK(xmalloc(70000)); }
NOINLINE void grows(void) { CHECK(xmalloc(10000)); }
NOINLINE void shrinks(void) { CHECK(xmalloc(5000)); }
int main(void)
{
    int fd = open("out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    steady();
    for (int i = 0; i < GROWS; i++) grows();
    for (int i = 0; i < SHRINKS; i++) shrinks();
    CHECK(write(fd, "0123456789", WRITES) == WRITES && close(fd) == 0);
}
"""


@pytest.fixture
def traces(lab):
    """The second build also has every function at another line and address."""
    paths = []
    for name, grows, shrinks, writes in ("old", 2, 4, 8), ("new", 9, 1, 10):
        (lab.work / f"{name}.c").write_text("\n" * grows + f"char pad[{grows}];" + SOURCE)
        lab.must(["cc", f"-O{shrinks // 2}", "-g", f"-I{ROOT}",
                  f"-DGROWS={grows}", f"-DSHRINKS={shrinks}", f"-DWRITES={writes}", f"{name}.c",
                  "-o", name])
        lab.record(f"./{name}")
        paths.append(lab.trace.rename(lab.output_dir / f"{name}.pftrace"))
    return paths


def test_changes_are_matched_by_function_and_path(lab, traces):
    diff = json.loads(lab.sanitized("diff", "--json", *traces).stdout)
    assert [(site["function"], site["leaked_bytes"]["change"]) for site in diff["sites"]] == [
        ("grows", 70000), ("shrinks", -15000)]
    assert diff["totals"]["leaked_bytes"] == {"before": 110000, "after": 165000, "change": 55000}
    assert [(file["path"], file["written_bytes"]["change"]) for file in diff["files"]] == [
        (str(lab.work / "out"), 2)]

    lines = [line.split() for line in lab.sanitized("diff", *traces).stdout.splitlines()]
    assert ["+68", "KB", "+350%", "20", "KB", "88", "KB", "grows", "new.c:15"] in lines
    assert not any("steady" in line for line in lines)

    same = json.loads(lab.sanitized("diff", "--json", traces[0], traces[0]).stdout)
    assert (same["sites"], same["files"], same["locks"]) == ([], [], [])


def test_fail_over_is_a_gate(lab, traces):
    old, new = traces
    for limit, pair, status in [("49", traces, 1), ("57%", traces, 1), ("57.5", traces, 0),
                                ("0", (old, old), 0), ("0", (new, old), 0)]:
        outcome = lab.sanitized("diff", "--fail-over", limit, *pair)
        assert (outcome.status, len(outcome.said)) == (status, status), limit
    for arguments in (["--fail-over", "ten", old, new], ["--fail-over", "-1", old, new],
                      ["--fail-over", "nan", old, new], [old], [old, "missing.pftrace"]):
        outcome = lab.sanitized("diff", *arguments)
        assert (outcome.status, outcome.stdout, len(outcome.said)) == (2, "", 1)
