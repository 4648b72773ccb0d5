"""The reference page, the man pages and completion are what the tables say."""
import re
import shlex

import pytest

from harness.lab import ROOT
from harness.needs import need_commands


def page(lab, name):
    path = lab.work / name
    path.write_text(lab.must([lab.command, "manual", name]).stdout)
    return path


def flags_by_command(lab):
    commands = re.findall(r"^  (\w+)  *[A-Z]", lab.must([lab.command, "--help"]).stdout, re.M)
    assert {"run", "report", "symbolize"} <= set(commands)
    return {command: re.findall(r"^  (?:-\w,|   ) (--[\w-]+)",
                                lab.must([lab.command, command, "--help"]).stdout, re.M)
            for command in commands}


def test_the_reference_page_is_current(lab):
    committed = (ROOT / "docs" / "reference.md").read_text()
    assert committed == page(lab, "markdown").read_text(), "run `make docs`"


def test_the_man_pages_are_sound_and_whole(lab):
    need_commands("mandoc")
    shown = {}
    for name in "man1", "man7":
        text = lab.must(["mandoc", "-Wwarning", "-Tascii", "-Owidth=500", page(lab, name)]).stdout
        shown[name] = re.sub(".\b", "", text)
    flags = flags_by_command(lab)
    for command in flags:
        section = shown["man1"].split(f"\n   {command}\n")[1]
        assert all(flag in re.split(r"\n {0,3}\S", section)[0] for flag in flags[command])
    for flag in flags["run"]:
        assert "LIBTRACE_" + flag[2:].upper().replace("-", "_") in shown["man7"]


def complete(lab, *words):
    """Returns what bash would offer for the last word."""
    script = f"""source {page(lab, "bash")}
        COMP_WORDS=(libtrace {shlex.join(words)}) COMP_CWORD={len(words)}
        _libtrace; echo "${{COMPREPLY[*]}}" """
    return lab.must(["bash", "-c", script]).stdout.split()


def test_completion_offers_every_command_and_flag(lab):
    flags = flags_by_command(lab)
    assert complete(lab, "") == [*flags, "help", "--help", "--version"]
    for command in flags:
        assert complete(lab, command, "--") == [*flags[command], "--help"]


@pytest.mark.parametrize("words, offered", [
    (["run", "--min-heap-size", "0", "--qu"], "--quiet"),
    (["run", "--min-heap-size", "=", "0", "--qu"], "--quiet"),
    (["run", "-o", "x", "readel"], "readelf"),
    (["run", "--", "readel"], "readelf"),
    (["report", "x.pftrace", "--js"], "--json"),
    (["run", "ls", "--qu"], None),
    (["run", "--", "--qu"], None),
    (["run", "-o", "readel"], None),
    (["report", "readel"], None)])
def test_completion_knows_where_it_is(lab, words, offered):
    assert set(complete(lab, *words)) == ({offered} if offered else set())
