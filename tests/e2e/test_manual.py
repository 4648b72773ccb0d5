"""The README's commands, the manual's queries and its links work."""
import re

from harness.lab import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    linked = {page: {(page.parent / target).resolve() for target in
                     re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())} for page in PAGES}
    assert not [target for targets in linked.values() for target in targets if not target.exists()]
    assert set(PAGES[1:]) <= linked[PAGES[0]]


def anchors(page):
    """As GitHub makes them from the headings."""
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_every_link_to_a_section_leads_to_a_heading():
    links = [(page, name, anchor) for page in PAGES for name, anchor in
             re.findall(r"\]\((?!https?:)([^)#]*)#([^)]*)", page.read_text())]
    assert links
    assert not [f"{page.name}: {name}#{anchor}" for page, name, anchor in links
                if anchor not in anchors(page.parent / name if name else page)]


def test_each_query_finds_something(lab):
    lab.record(lab.program("eventful"))
    queries = blocks("docs/reading.md", "sql")
    assert len(queries) > 5
    for query in queries:
        assert lab.sql(query), query


def test_the_readmes_commands(lab):
    (lab.work / "app").symlink_to(lab.program("eventful"))
    lines = blocks("README.md", "sh")[1].splitlines()
    # The others need a browser or a server, and have tests of their own.
    script = "\n".join(line for line in lines if line.split()[1] not in
                       ("open", "snapshot", "attach"))
    folder = lab.library.parent
    outcome = lab.must(["env", *lab.settings(output=None), f"LD_LIBRARY_PATH={folder}",
                        f"PATH={folder}", "/bin/sh", "-ec", script])
    assert len(list(lab.work.glob("libtrace-app-*.pftrace"))) == 3
    assert "table_lock" in outcome.stdout
