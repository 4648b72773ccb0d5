"""`libtrace serve` gives a running program's totals to Go's tools, and nothing else to anyone."""
import collections
import gzip
import http.client
import re
import signal
import socket
import urllib.parse
from pathlib import Path

import pytest

from harness.lab import BUILD, PATIENCE_S, PYTHON, eventually
from harness.needs import need_commands, unshare

SANITIZED = BUILD / "sanitized" / "libtrace"
KEPT_BYTES = 300_000
Sample = collections.namedtuple("Sample", "values functions addresses labels")


def read_profile(lab, source):
    """Returns pprof's own listing of a file or a URL, and the samples in it."""
    need_commands("go")
    raw = lab.must(["env", f"PPROF_TMPDIR={lab.work}", "NO_PROXY=*", "go", "tool", "pprof", "-raw",
                    source]).stdout
    types, body, places = re.search(r"Samples:\n(.*?)\n(.*)^Locations\n(.*)^Mappings", raw,
                                    re.S | re.M).groups()
    names = [name.split("/")[0] for name in types.split()]
    locations = {number: (address, re.findall(r"(?:M=\d+|^) +(\S+)", lines, re.M))
                 for number, address, lines in
                 re.findall(r"^ *(\d+): (0x\w+) (.*\n(?: {8,}.*\n)*)", places, re.M)}
    samples = []
    for values, stack, labels in re.findall(r"^([ \d-]+): (.*)\n((?: +[a-z].*\n)*)", body, re.M):
        frames = [locations[number] for number in stack.split()]
        samples.append(Sample(dict(zip(names, map(int, values.split()))),
                              [name for _, functions in frames for name in functions],
                              tuple(address for address, _ in frames), labels.split()))
    return raw, samples


def total(samples, value, function=None):
    return sum(sample.values[value] for sample in samples
               if not function or function in sample.functions)


class Served:
    def __init__(self, lab, *command, server=SANITIZED, **settings):
        self.lab = lab
        self.program = lab.start_until_ready(
            lab.preloaded(*(command or [lab.program("served")]), **settings))
        self.server = lab.start([server, "serve", "--listen", "127.0.0.1:0", self.program.pid])
        self.url = self.server.stdout.readline().strip()
        self.address = "127.0.0.1", urllib.parse.urlsplit(self.url).port

    def do(self, *words):
        for word in words:
            print(word, file=self.program.stdin, flush=True)
            assert self.program.stdout.readline() == "done\n"

    def samples(self, name):
        return read_profile(self.lab, self.url + name)[1]

    def send(self, request):
        connection = socket.create_connection(self.address, PATIENCE_S)
        connection.sendall(request)
        return connection

    def begin(self, name):
        return self.send(f"GET /debug/pprof/{name} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())

    def get(self, name):
        return receive(self.begin(name))

    def end(self):
        assert self.lab.finish(self.program).status == 0
        outcome = self.lab.finish(self.server)
        assert (outcome.status, outcome.stderr) == (0, "")


def receive(connection):
    with connection, http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


def received_profile(lab, connection):
    status, body = receive(connection)
    assert status == 200
    (lab.work / "received.gz").write_bytes(body)
    return read_profile(lab, "received.gz")


def exported(lab, trace, profile):
    lab.must([lab.command, "export", "--format=pprof", "--profile", profile, trace, "-o", "out.gz"])
    return read_profile(lab, "out.gz")


def by_stack(samples, value):
    sums = collections.Counter()
    for sample in samples:
        sums[tuple(sample.functions)] += sample.values[value]
    return +sums


def test_each_profile_has_the_totals_of_a_snapshot(lab):
    served = Served(lab)
    served.do("keep", "release", "keep", "lock", "lock")
    lab.must([lab.command, "snapshot", served.program.pid, "-o", "now.pftrace"])
    for name, profile, count, weight in [("heap", "leaked", "inuse_objects", "inuse_space"),
                                         ("allocs", "allocated", "alloc_objects", "alloc_space"),
                                         ("mutex", "lock", "contentions", "delay"),
                                         ("block", "wait", "contentions", "delay")]:
        raw, samples = read_profile(lab, served.url + name)
        exported_raw, expected = exported(lab, "now.pftrace", profile)
        assert re.search("PeriodType.*", raw)[0] in exported_raw and "Duration" not in raw
        assert by_stack(samples, count) == by_stack(expected, count) != {}, name
        # The clock's rate is known a little better at each reading.
        assert by_stack(samples, weight) == pytest.approx(
            by_stack(expected, profile), rel=1e-3 if weight == "delay" else 0), name
        assert {tuple(sample.labels) for sample in samples} == {("process:[served]",)}
    heap = served.samples("heap")
    assert total(heap, "inuse_space", "keep") == KEPT_BYTES
    assert total(heap, "inuse_space") == lab.report("now.pftrace")["processes"][0]["heap"][
        "leaked_bytes"]
    assert total(served.samples("mutex"), "contentions", "pass_gate") == 2
    assert served.samples("goroutine") == []
    served.end()


def test_seconds_give_a_difference_and_hold_up_nobody(lab):
    served = Served(lab, cpu=1)
    served.do("keep", "compute")
    lab.must([lab.command, "snapshot", served.program.pid, "-o", "before.pftrace"])
    cpu, heap = served.begin("profile?seconds=300"), served.begin("heap?gc=1&seconds=300")
    assert served.get("mutex")[0] == 200  # Requests are read in turn, so those have begun.
    served.do("release", "compute")
    assert served.get("block?seconds=1")[0] == 200
    served.end()  # That ends their waits.

    raw, samples = received_profile(lab, cpu)
    assert "PeriodType: cpu nanoseconds" in raw and "Duration" in raw
    before, after = (exported(lab, trace, "cpu")[1] for trace in ("before.pftrace", lab.trace))
    for value in "samples", "cpu":
        assert total(samples, value) == total(after, value) - total(before, value)
    assert total(samples, "cpu", "compute") > 0
    samples = received_profile(lab, heap)[1]
    assert total(samples, "inuse_space", "keep") == -KEPT_BYTES
    assert total(samples, "alloc_space", "keep") == 0 < total(samples, "alloc_space", "churn")


def test_what_ended_processes_did_not_free_is_not_in_use(lab):
    served = Served(lab)
    served.do("child", "child")
    (sample,) = [sample for sample in served.samples("heap") if "keep" in sample.functions]
    assert (sample.values["alloc_space"], sample.values["inuse_space"]) == (2 * KEPT_BYTES, 0)


def test_a_scripts_lines_have_addresses_of_their_own(lab):
    served = Served(lab, PYTHON, "-c", """def first(): return bytearray(10**6)
def second(): return bytearray(10**6)
kept = [make() for make in (first, second)]
print("ready", flush=True)
open(0).read()""")
    lab.must([lab.command, "snapshot", served.program.pid, "-o", "now.pftrace"])
    first, again = ([sample.addresses for name in ("first", "second") for sample in samples
                     if name in sample.functions and sample.values["inuse_space"] >= 10**6]
                    for samples in (served.samples("heap"),
                                    exported(lab, "now.pftrace", "leaked")[1]))
    assert first == again and len(set(first)) == 2


def test_neither_arguments_nor_files_nor_data_are_served(lab):
    (lab.work / "SECRET").write_text("SECRET")
    served = Served(lab, "sh", "-c", "flock SECRET cat SECRET >/dev/null; echo ready; cat",
                    "SECRET", capture_io_size=64)
    for name in "heap", "allocs", "mutex", "block", "goroutine":
        assert b"SECRET" not in gzip.decompress(served.get(name)[1])


def head(target="/debug/pprof/heap", headers="Host: localhost\r\n", method="GET", version="1.1"):
    return f"{method} {target} HTTP/{version}\r\n{headers}\r\n".encode()


ANSWERS = [
    (head(), 200, ""),
    (head().replace(b"\r", b""), 200, ""),
    (head(headers="", version="1.0"), 200, ""),
    (head(headers="hOsT:\t[::1]:80 \r\n"), 200, ""),
    (head("/debug/pprof/"), 200, "allocs"),
    (head(headers="Host: elsewhere.invalid\r\n"), 403, "Host"),
    (head(headers="Host: 127.0.0.1.elsewhere.invalid:6060\r\n"), 403, "Host"),
    (head(headers="Host: localhost\r\nHost: localhost\r\n"), 400, "twice"),
    (head(headers=""), 400, "no Host"),
    (head(headers="Host: localhost\r\nno colon\r\n"), 400, "NAME: VALUE"),
    (head(headers="Host: localhost\r\n folded: line\r\n"), 400, "NAME: VALUE"),
    (head(version="2.0"), 505, "HTTP/1.1"),
    (head(method="POST", headers="Host: localhost\r\nContent-Length: 99999\r\n") + bytes(99999),
     405, "only GET"),
    (head("debug/pprof/heap"), 400, "first line"),
    (b"hello\r\n\r\n", 400, "first line"),
    (b"\r\n\r\n", 400, "first line"),
    (b"\x16\x03\x01\x02\x00", 400, "plain HTTP"),
    (head("/debug/pprof/heap\0"), 400, "control"),
    (head("/" + "a" * 100_000), 414, "16 KB"),
    (head(headers="Host: localhost\r\n" + "Long: line\r\n" * 10_000), 431, "16 KB"),
    *((head(f"/debug/pprof/heap?seconds{value}"), 400, "1 to 300")
      for value in ("", "=", "=0", "=301", "=-1", "=1.5", "=1s", "=" + "9" * 30)),
    (head("/debug/pprof/heap?debug=1"), 400, "no text form"),
    (head("/debug/pprof/profile"), 404, "--cpu"),
    (head("/debug/pprof/mutex"), 404, "--events"),
    *((head(path), 404, "there are heap") for path in (
        "/", "/debug/pprof/cmdline", "/debug/pprof/heap/", "/debug/pprof/../../etc/passwd"))]


def test_each_bad_request_is_told_why(lab):
    served = Served(lab, events="heap")
    for request, status, text in ANSWERS:
        got, body = receive(served.send(request))
        assert got == status and text.encode() in body, (request[:80], body)
    cut_short = served.send(b"GET /debug")
    cut_short.shutdown(socket.SHUT_WR)
    assert receive(cut_short) == (400, b"libtrace: the request ends before its empty line\n")
    with served.send(head(headers="Host: localhost\r\nOrigin: http://page.invalid\r\n")) as page:
        assert b"Access-Control" not in page.makefile("rb").read()
    served.end()


def test_idle_and_waiting_clients_leave_room_for_others(lab):
    served = Served(lab)
    waiting = [served.begin("heap?seconds=300") for _ in range(8)]
    idle = [served.send(b"GET") for _ in range(40)]
    assert served.get("heap")[0] == 200
    assert served.get("heap?seconds=1") == (503, b"libtrace: too many requests are waiting\n")
    for connection in idle + waiting[1:]:
        connection.close()
    eventually(lambda: served.get("heap?seconds=1")[0] == 200, "the place of a client that left")
    served.end()
    assert receive(waiting[0])[0] == 200


@pytest.mark.full
def test_a_request_that_stays_unfinished_is_refused(lab):
    assert receive(Served(lab).send(b"GET /"))[0] == 408


def test_it_serves_without_a_watcher_and_ends_when_the_program_is_killed(lab):
    served = Served(lab)
    lab.watcher().kill()
    served.do("keep")
    assert total(served.samples("heap"), "inuse_space", "keep") == KEPT_BYTES
    served.program.send_signal(signal.SIGKILL)
    assert lab.finish(served.server).status == 0


def test_a_script_of_the_tree_may_start_it(lab):
    script = lab.start(lab.preloaded(
        "sh", "-c", f"{lab.command} serve --listen localhost:0 $$ & read -r _ || true"))
    url = script.stdout.readline().strip()
    for _ in range(3):
        assert total(read_profile(lab, url + "heap")[1], "alloc_space")
    assert lab.finish(script).status == 0
    lab.await_trace()
    assert len({process["pid"] for process in lab.report()["processes"]}) == 2


def test_bad_use_is_refused(lab):
    untraced = lab.start_until_ready([lab.program("served")])
    served = Served(lab)
    pid = served.program.pid
    for arguments, cause in [
            ([untraced.pid], "not traced"), (["x"], "not a process id"),
            (["--listen", "%s:%d" % served.address, pid], "in use"),
            *((["--listen", text, pid], "--listen takes") for text in (
                "", "6060", ":0", "localhost", "localhost:65536", "a.invalid:0", "::1:0"))]:
        outcome = lab.sanitized("serve", *arguments)
        assert (outcome.status, outcome.stdout) == (2, "") and outcome.lines_with(cause), arguments


def test_another_address_gets_a_warning(lab):
    """In a network of its own, which nobody can reach."""
    program = lab.start_until_ready(lab.preloaded(lab.program("served")))
    server = lab.start([*unshare("--net"), lab.command, "serve", "--listen", "0.0.0.0:0",
                        lab.watcher().proc.name])
    assert server.stdout.readline().startswith("http://0.0.0.0:")
    lab.finish(program)
    assert lab.finish(server).lines_with("is not loopback")


@pytest.mark.full
def test_its_memory_is_level_after_a_thousand_scrapes(lab):
    served = Served(lab, server=lab.command)
    proc = Path(f"/proc/{served.server.pid}")

    def held_after(rounds):
        for _ in range(rounds):
            served.do("keep", "release")
            for name in "heap", "allocs", "mutex", "block", "goroutine":
                assert served.get(name)[0] == 200
        eventually(lambda: len(list(proc.glob("fd/*"))) <= descriptors, "its descriptors to close")
        return int(re.search(r"RssAnon:\s*(\d+)", (proc / "status").read_text())[1])

    descriptors = 1000
    early_kb = held_after(20)
    descriptors = len(list(proc.glob("fd/*")))
    assert held_after(200) - early_kb < 128
