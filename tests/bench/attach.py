"""Measures what an attach and `serve` cost real servers under load."""
import argparse
import contextlib
import re
import signal
import statistics
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from figures import Row, print_heading, print_row, ratios, spread
from measure import CORES, adopt_watchers, listed, reaped_seconds, run
from server import Server, running, time_servers

REQUESTS = {"redis": 40000, "nginx": 15000, "python": 6000}
PROFILES = "allocs", "mutex", "block", "goroutine"
ATTACHES, SCRAPES = 10, 100


@contextlib.contextmanager
def beside(build: Path, server: Server, *words: str) -> Iterator["subprocess.Popen[str]"]:
    """Runs a command of libtrace on the client's core, and ends it."""
    with subprocess.Popen(["taskset", "-c", listed(CORES[:1]), str(build / "libtrace"), *words,
                           str(server.pid)], cwd=server.folder, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as command:
        try:
            yield command
        finally:
            command.send_signal(signal.SIGINT)
            command.communicate()


def first_line(command: "subprocess.Popen[str]") -> str:
    return command.stdout.readline() if command.stdout else ""


def longest_stop_ms(build: Path, server: Server) -> float:
    """Of one attach, while the client runs again and again."""
    attach = [str(build / "libtrace"), "attach", "--for", "200ms", "-o", "trace", str(server.pid)]
    with subprocess.Popen(attach, cwd=server.folder, text=True, stderr=subprocess.PIPE) as command:
        while command.poll() is None:
            run(server.client.command(), server.folder)
        said = command.communicate()[1]
    found = re.search(r"for longer than ([\d.]+) (us|ms|s)", said)
    if not found:
        sys.exit(f"bench: the attach failed:\n{said}")
    return float(found[1]) * {"us": 1e-3, "ms": 1, "s": 1e3}[found[2]]


def scrape_ms(build: Path, server: Server) -> float:
    """The processor time of `serve` and its jobs, for one request for each profile."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    before = reaped_seconds()
    with beside(build, server, "serve", "--listen", "127.0.0.1:0") as command:
        url = first_line(command).strip()
        for profile in PROFILES * SCRAPES:
            opener.open(url + profile).read()
    return 1e3 * (reaped_seconds() - before) / SCRAPES


def measure(build: Path, name: str, rounds: int) -> Row:
    with (running(name, build, "untraced", REQUESTS[name]) as twin,
          running(name, build, "untraced", REQUESTS[name]) as server):
        def against_twin() -> list[float]:
            ours, theirs = time_servers([server, twin], rounds)
            return ratios({"ours": ours, "untraced": theirs}, "ours")

        before = statistics.median(against_twin())
        with beside(build, server, "attach", "-o", "trace") as command:
            if "attached to" not in first_line(command):
                sys.exit("bench: the attach failed")
            during, scrape = against_twin(), scrape_ms(build, server)
        after = against_twin()
        stop = max(longest_stop_ms(build, server) for _ in range(ATTACHES))
    return [f"`{name}`", *(spread([ratio / before for ratio in part]) for part in (during, after)),
            f"{stop:.1f}", f"{scrape:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    adopt_watchers()
    print_heading(["Server", "While attached", "After the detach", "Longest stop, ms",
                   "One scrape, ms"])
    for name in REQUESTS:
        print_row(measure(options.build.resolve(), name, options.rounds))


if __name__ == "__main__":
    main()
