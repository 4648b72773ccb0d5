"""Real servers go on answering through an attach, and a fault that is planted in each is named."""
import http.client
import os
import shutil
import signal
import socket
import threading

import pytest

from harness.lab import PYTHON, eventually
from harness.needs import need, need_commands
from test_planted_faults import FAULTS, MODULE

pytestmark = pytest.mark.full

NGINX = """
daemon off; master_process off; pid pid; events {{}}
http {{
    access_log access.log; keepalive_requests 100000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; return 200 "answer"; }}
}}
"""
LEAKY_WRITEV = """
#include <sys/syscall.h>
#include <sys/uio.h>
#include "tests/cases/case.h"
NOINLINE void copy_reply(void) { sink = calloc(1, 300), sink = NULL; }
ssize_t writev(int fd, const struct iovec *parts, int count)
{
    return copy_reply(), syscall(SYS_writev, fd, parts, count);
}
"""
SERVICE = """
import http.server, sys
seen = []
def remember_request():
    seen.append(b"x" * (3000 + len(seen) % 2))
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1
    def log_message(self, *_): pass
    def do_GET(self):
        remember_request()
        self.send_response(200)
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"answer")
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def port():
    need(os.uname().machine == "x86_64", "x86-64")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Load(threading.Thread):
    """Makes one request after another over one connection, and ends at the first that fails."""

    def __init__(self, request):
        super().__init__(daemon=True)
        self.request, self.count, self.is_enough = request, 0, False
        self.turn = threading.Lock()

    def run(self):
        while not self.is_enough and self.request():
            with self.turn:
                self.count += 1

    def await_more(self, count):
        goal = self.count + count
        eventually(lambda: self.count >= goal or not self.is_alive(), "requests")
        assert self.is_alive(), "a request failed"


def pointers_to_library(pid):
    """In the data of the other modules. With none, calls cost what they did before."""
    mappings = [(range(*(int(end, 16) for end in fields[0].split("-"))), fields[1], fields[5])
                for fields in map(str.split, open(f"/proc/{pid}/maps")) if len(fields) > 5]
    (code,) = [span for span, access, name in mappings
               if name == "/memfd:libtrace.so" and "x" in access]
    count = 0
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, access, name in mappings:
            if access in ("r--p", "rw-p") and name.startswith("/") and "/memfd:" not in name:
                data = os.pread(memory.fileno(), len(span), span.start)
                count += sum(word in code for word in memoryview(data).cast("Q"))
    return count


def findings_of_an_attach(lab, server, request, meanwhile):
    load = Load(request)
    load.start()
    load.await_more(500)
    command = lab.start([lab.command, "attach", "-o", lab.trace, server.pid])
    assert "attached to" in command.stderr.buffer.raw.readline().decode()
    assert pointers_to_library(server.pid) > 20
    meanwhile(load)
    command.send_signal(signal.SIGINT)
    outcome = lab.finish(command)
    assert outcome.status == 0 and not outcome.lines_with("pass through"), outcome
    load.await_more(500)
    load.is_enough = True
    load.join()
    assert pointers_to_library(server.pid) == 0
    print(outcome.stderr)
    # A busy machine can stall any loop.
    return [(finding["kind"], finding["function"]) for finding in lab.report()["findings"]
            if finding["kind"] != "stall"]


def web_request(port):
    eventually(lambda: is_listening(port), "the server")
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def request():
        connection.request("GET", "/")
        return connection.getresponse().read() == b"answer"
    return request


@pytest.mark.parametrize("command, times, kinds, function", [*FAULTS, (None, 100, "", None)])
def test_redis(lab, port, command, times, kinds, function):
    need_commands("redis-check-rdb", "redis-cli")
    (lab.work / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    lab.compile(MODULE, "-shared", "-fPIC", "-o", "plant.so")
    server = lab.start(["./redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                        "--logfile", "r.log", "--loadmodule", "./plant.so"])
    eventually(lambda: is_listening(port), "Redis")
    connection = socket.create_connection(("127.0.0.1", port))

    def request():
        connection.sendall(b"SET key " + b"v" * 100 + b"\r\n")
        return connection.recv(64) == b"+OK\r\n"

    def spins():
        lab.must([lab.command, "snapshot", server.pid, "-o", "now.pftrace"])
        return any(finding["kind"] == "spin" for finding in lab.report("now.pftrace")["findings"])

    def plant(load):
        lab.must(["redis-cli", "-p", port, "-r", times, "-i", 0.02,
                  f"plant.{command}" if command else "ping"])
        with load.turn:  # A loop that has work to do does not spin.
            eventually(lambda: command != "spin" or spins(), "the spin")

    found = findings_of_an_attach(lab, server, request, plant)
    assert [name for _, name in found] == [function] * bool(function)
    assert all(kind in kinds.split() for kind, _ in found)


def test_nginx(lab, port):
    need_commands("nginx")
    (lab.work / "nginx.conf").write_text(NGINX.format(port=port))
    (lab.work / "leaky.c").write_text(LEAKY_WRITEV)
    lab.compile(lab.work / "leaky.c", "-shared", "-fPIC", "-o", "leaky.so")
    server = lab.start(["env", "LD_PRELOAD=./leaky.so", "nginx", "-p", lab.work, "-e", "error.log",
                        "-c", "nginx.conf"])
    found = findings_of_an_attach(lab, server, web_request(port),
                                  lambda load: load.await_more(5000))
    assert [name for kind, name in found if kind in ("leak", "growth")] == ["copy_reply"]
    assert lab.report()["processes"][0]["heap"]["unreachable_before_bytes"] >= 400 * 300


def test_python(lab, port):
    (lab.work / "service.py").write_text(SERVICE)
    server = lab.start([PYTHON, "service.py", port])
    found = findings_of_an_attach(lab, server, web_request(port),
                                  lambda load: load.await_more(5000))
    assert found == [("growth", "remember_request")]
