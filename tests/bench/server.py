"""Times servers under load over a Unix socket. The server and its client have a core each."""
import contextlib
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import (CORES, ENVIRONMENT, SETTINGS, Job, Timing, adopt_watchers, children, listed,
                     preload, scratch)
from slices import side_by_side
from workloads import SOURCES, Workload

# Each takes the socket and a number of requests, and fails if one of them does.
REDIS_LOAD = 'exec redis-benchmark -s "$0" -q -n "$1" -r 100000 -t set,get,lpush,lpop >/dev/null'
WEB_LOAD = ('exec curl -fsS --fail-early --noproxy "*" --unix-socket "$0" "http://localhost/[1-$1]"'
            ' >/dev/null')
SERVERS = {
    "redis": (["./redis-server", "--port", "0", "--unixsocket", "socket", "--save", "",
               "--logfile", "log"], REDIS_LOAD),
    "nginx": (["nginx", "-p", ".", "-e", "log", "-c", str(SOURCES / "nginx.conf")], WEB_LOAD),
    "python": (["/usr/bin/python3", str(SOURCES / "web_server.py")], WEB_LOAD),
}


@dataclass
class Server:
    pid: int
    pids: set[int]  # with its watcher
    folder: Path
    client: Job


@contextlib.contextmanager
def running(name: str, build: Path, tool: str, requests: int) -> Iterator[Server]:
    others = children()
    words, load = SERVERS[name]
    with scratch() as folder:
        # The server is this same file under another name, and its own package starts a service.
        (folder / "redis-server").symlink_to(str(shutil.which("redis-check-rdb")))
        traced = preload(build / "libtrace.so", tool) if tool in SETTINGS else []
        command = ["taskset", "-c", listed(CORES[-1:]), "env", *traced, *words]
        client = Job(build, Workload(["sh", "-c", load, str(folder / "socket"), str(requests)]),
                     cores=CORES[:1])
        with subprocess.Popen(command, cwd=folder, env={**ENVIRONMENT, "TMPDIR": str(folder)},
                              stderr=subprocess.DEVNULL) as server:
            try:
                while not (folder / "socket").exists() and server.poll() is None:
                    time.sleep(0.01)
                yield Server(server.pid, children() - others, folder, client)
            finally:
                server.terminate()


def processor_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def time_servers(servers: Sequence[Server], rounds: int) -> list[list[Timing]]:
    """The wall time is the client's, and the processor time is the server's."""
    used: list[list[tuple[float, float]]] = []
    timings = side_by_side([server.client for server in servers], rounds, lambda: used.append(
        [(processor_seconds(server.pid), sum(map(processor_seconds, server.pids)))
         for server in servers]))
    return [[Timing(timing.wall, after[i][0] - before[i][0], after[i][1] - before[i][1])
             for timing, before, after in zip(timings[i], used, used[1:])]
            for i in range(len(servers))]


def time_redis(build: Path, requests: int, tools: Sequence[str],
               rounds: int) -> dict[str, list[Timing]]:
    adopt_watchers()
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(running("redis", build, tool, requests)) for tool in tools]
        timings = time_servers(servers, rounds)
    return dict(zip(tools, timings))
