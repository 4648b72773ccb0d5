"""`libtrace open` gives one file to one page."""
import functools
import http.client
import http.server
import json
import os
import re
import shutil
import socket
import threading
import urllib.parse
from pathlib import Path

import pytest

from harness.lab import BUILD, PATIENCE_S, ROOT, eventually
from harness.needs import need_commands

UI = "https://ui.perfetto.dev"
WITHOUT_DISPLAY = ["env", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY", "-u", "BROWSER"]


class Opened:
    def __init__(self, lab, *flags, variables=()):
        self.process = lab.start([*WITHOUT_DISPLAY, *variables, BUILD / "sanitized" / "libtrace",
                                  "open", "--port", "0", *flags, lab.trace])
        self.url = self.process.stdout.readline().strip()
        self.page, address = self.url.split("#!/?url=")
        address, commands = address.split("&startupCommands=")
        self.commands = json.loads(urllib.parse.unquote(commands))
        self.file = urllib.parse.urlsplit(address)
        assert self.file.hostname == "127.0.0.1"

    def ask(self, path=None, method="GET", **headers):
        connection = http.client.HTTPConnection(self.file.netloc, timeout=PATIENCE_S)
        connection.request(method, path or self.file.path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.headers["Access-Control-Allow-Origin"], response.read()


def test_only_that_file_goes_only_to_the_ui(lab):
    lab.record("true")
    (lab.output_dir / "secret").write_text("secret")
    opened = Opened(lab)
    assert opened.page == UI + "/"
    listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    assert {row[1] for row in listening if row[1].endswith(f":{opened.file.port:04X}")
            and row[3] == "0A"} == {f"0100007F:{opened.file.port:04X}"}

    folder = os.path.dirname(opened.file.path)
    with socket.create_connection(("127.0.0.1", opened.file.port)):  # Idle, as browsers leave one.
        for path in "/", "/trace.pftrace", f"{folder}/", f"{folder}/secret", f"{folder}/../secret":
            assert opened.ask(path, Origin=UI) == (404, None, b"")
        for origin in "https://other.example", UI + ".example", "http://ui.perfetto.dev", "null":
            assert opened.ask(Origin=origin) == (403, None, b"")
        assert opened.ask(Origin=UI, Host=f"other.example:{opened.file.port}") == (403, None, b"")
        assert opened.ask(method="DELETE", Origin=UI) == (501, None, b"")
        assert opened.ask(method="OPTIONS", Origin=UI) == (200, UI, b"")
        assert opened.ask()[2] == lab.trace.read_bytes()
        assert opened.ask(Origin=UI) == (200, UI, lab.trace.read_bytes())
    outcome = lab.finish(opened.process)
    assert outcome.status == 0 and outcome.lines_with("open that address")


def test_the_browser_gets_the_address(lab):
    lab.record("true")
    browser = lab.work / "browser"
    browser.write_text('#!/bin/sh\nprintf %s "$1" >part && mv part address\n')
    browser.chmod(0o755)
    opened = Opened(lab, "--ui", "HTTP://UI.example:80/v47/", variables=[f"BROWSER={browser}"])
    eventually((lab.work / "address").exists, "the browser")
    assert (lab.work / "address").read_text() == opened.url
    assert opened.ask(Origin=UI)[0] == 403
    assert opened.ask(Origin="http://ui.example")[0] == 200


def expanded(opened, groups):
    (command,) = opened.commands
    assert command["id"] == "dev.perfetto.ExpandTracksByRegex"
    return [group for group in groups if re.search(*command["args"], group)]


@pytest.mark.parametrize("title", ["db: writer", 'a"b\\ (c|d)*[\n%22&#'])
def test_the_overview_and_the_process_at_fault_are_expanded(lab, title):
    lab.record(lab.program("titled"), title, "file")
    parent, worker = lab.report()["processes"]
    groups = ["Overview", f"{title} {worker['pid']}", f"titled {parent['pid']}",
              f"{title} {worker['pid']}0", "Overview 7"]
    opened = Opened(lab)
    assert expanded(opened, groups) == groups[:2]
    assert re.fullmatch(r"[\w%.-]+", opened.url.split("&startupCommands=")[1], re.ASCII)


def test_without_a_fault_the_busiest_process_is_expanded(lab):
    """A small leak in code without source is not worth the first look."""
    (lab.work / "drip.c").write_text("#include <stdlib.h>\nint main() { for (int i = 0; i < 9; i++)"
                                     " if (!malloc(8)) return 1; }")
    lab.compile(lab.work / "drip.c", "-O0", "-g0", "-o", "drip")
    lab.record("sh", "-c", "./drip; truncate -s 50M zeros; sha256sum zeros; true", leaks="all")
    assert "[drip, " in str(lab.report()["findings"])
    groups = [f"{process['name']} {process['pid']}" for process in lab.report()["processes"]]
    assert [group.split()[0] for group in expanded(Opened(lab), groups)] == ["sha256sum"]


@pytest.mark.full
def test_a_page_that_does_not_fetch_gets_a_hint_and_more_time(lab):
    lab.record("true")
    opened = Opened(lab)
    _, why, how = (opened.process.stderr.readline() for _ in range(3))
    assert "permission" in why and "local addresses" in why
    assert "Open trace file" in how and str(lab.trace) in how
    assert opened.ask(Origin=UI)[0] == 200
    assert lab.finish(opened.process).status == 0


def test_what_cannot_be_served_is_refused(lab):
    lab.record("true")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for cause, arguments in {"missing.pftrace": ["missing.pftrace"], "not a file": ["."],
                                 "no .pftrace": [], "--ui": ["--ui", "ui.example", lab.trace],
                                 "in use": ["--port", taken.getsockname()[1], lab.trace]}.items():
            outcome = lab.sanitized("open", "--no-browser", *arguments)
            assert (outcome.status, outcome.stdout) == (2, "") and outcome.lines_with(cause)


@pytest.fixture
def local_ui(lab):
    folder = lab.must([ROOT / "scripts" / "perfetto-sql", "--ui-dir"]).stdout.strip()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


# The page may reach the UI and the trace, and nothing else.
LOAD_IN_CHROMIUM = """
const [playwright, executablePath, url] = process.argv.slice(1);
const origins = [url, url.split('url=')[1]].map((address) => new URL(address).origin);
(async () => {
  const browser = await require(playwright).chromium.launch({executablePath, args: [
    '--disable-background-networking',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']});
  try {
    const page = await browser.newPage({serviceWorkers: 'block'});
    await page.context().route((to) => !origins.includes(to.origin), (route) => route.abort());
    await page.goto(url);
    await page.getByText(/^sleep \\d+/).first().waitFor({timeout: 100000});
  } finally {
    await browser.close();
  }
})();
"""


@pytest.mark.full
def test_the_real_ui_loads_the_trace(lab, local_ui):
    need_commands("chromium", "node", "npm")
    lab.record("sleep", "0.01")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    playwright = cache / "perfetto-ui" / "playwright" / "node_modules" / "playwright-core"
    if not playwright.exists():  # The script installs it.
        lab.must([ROOT / "scripts" / "perfetto-shot", lab.trace, "shot.png"])
    opened = Opened(lab, "--ui", local_ui)
    lab.must(["node", "-e", LOAD_IN_CHROMIUM, playwright, shutil.which("chromium"), opened.url])
    assert lab.finish(opened.process).status == 0
