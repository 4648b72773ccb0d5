"""Each recipe's commands work, and name the findings and functions that its output shows."""
import re

import pytest

from harness.lab import ROOT
from harness.needs import need_commands

CASES = ROOT / "tests" / "cases"
RECIPES = {title: text for title, text in re.findall(
    r"^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / "docs" / "recipes.md").read_text(), re.M | re.S)
    if "    $ " in text}
# A finding's label, or the function before a place in the source.
CLAIM = r"\b[A-Z-]{4,}(?=  )|\w+(?=\s+\w+\.cc?:\d)"
# Which parts this line names depends on how busy the machine is.
TIME_LINE = r"libtrace: time: .*"
RANGE = r"--from [0-9.]* --to [0-9.]*"
# What a reader does by hand after starting a program that hangs.
AWAIT_HANG = """trap 'kill $!' EXIT
until libtrace snapshot $! -o probe.pftrace 2>/dev/null &&
    libtrace report probe.pftrace | grep DEADLOCK >/dev/null; do sleep 0.1; done
"""


def prepare(lab, text):
    """Makes the programs and files that the recipe takes for granted."""
    for name in set(re.findall(r"\$ .*\./(\w+)", text)):
        (source,) = CASES.glob(f"*/{name}.c*")
        lab.must(["c++" if source.suffix == ".cc" else "cc", "-O2", "-g", "-pthread",
                  "-D_GNU_SOURCE", f"-I{ROOT}", source, "-o", name])
    if "inserts.sql" in text:
        need_commands("sqlite3")
        (lab.work / "inserts.sql").write_text("create table t(x);" + "insert into t values(1);" * 3)
    if "main.pftrace" in text:
        lab.record("true")
        lab.trace.rename(lab.work / "main.pftrace")
    if "./hog" in text:
        lab.abandon(lab.start_until_ready(lab.preloaded(lab.program("hog"))))


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(lab, title):
    text = RECIPES[title].replace("/traces", str(lab.recording_dir))
    prepare(lab, text)
    steps = re.findall(r"^    \$ (.*)\n((?:    [^$].*\n|\n)*)", text, re.M)
    script = ""
    for number, (command, shown) in enumerate(steps):
        # A reader copies a range from the report before.
        command = re.sub(RANGE, f"$(grep -o -e '{RANGE}' {number - 1}.out || echo --no-range)",
                         command)
        if command.endswith("&"):
            script += f"{command}\n{AWAIT_HANG}"
        else:
            status = int("failing on" in shown)
            script += f"({command}) >{number}.out 2>&1; [ $? = {status} ] || exit {number + 1}\n"
    folder = lab.library.parent
    lab.must(["env", *lab.settings(output=None), f"LD_LIBRARY_PATH={folder}", "COLUMNS=200",
              "sh", "-c", f"PATH={folder}:$PATH\n{script}"])

    claims = [(number, claim) for number, (_, shown) in enumerate(steps)
              for claim in re.findall(CLAIM, re.sub(TIME_LINE, "", shown))]
    assert claims
    for number, claim in claims:
        assert claim in (lab.work / f"{number}.out").read_text(), steps[number][0]
