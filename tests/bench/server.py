"""Times Redis under its own benchmark, with a core each."""
import contextlib
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import (CORES, ENVIRONMENT, SETTINGS, Job, Timing, adopt_watchers, children, listed,
                     preload, scratch)
from slices import side_by_side
from workloads import Workload


@contextlib.contextmanager
def redis(build: Path, tool: str) -> Iterator[tuple[int, set[int], Path]]:
    """Gives the server's pid, those of it and its watcher, and its socket."""
    others = children()
    with scratch() as folder:
        # The server is this same file under another name, and its own package starts a service.
        (folder / "redis-server").symlink_to(str(shutil.which("redis-check-rdb")))
        traced = preload(build / "libtrace.so", tool) if tool in SETTINGS else []
        command = ["taskset", "-c", listed(CORES[-1:]), "env", *traced, "./redis-server",
                   "--port", "0", "--unixsocket", "socket", "--save", "", "--logfile", "log"]
        with subprocess.Popen(command, cwd=folder, env={**ENVIRONMENT, "TMPDIR": str(folder)},
                              stderr=subprocess.DEVNULL) as server:
            try:
                while not (folder / "socket").exists() and server.poll() is None:
                    time.sleep(0.01)
                yield server.pid, children() - others, folder / "socket"
            finally:
                server.terminate()


def processor_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def time_redis(build: Path, requests: int, tools: Sequence[str],
               rounds: int) -> dict[str, list[Timing]]:
    """The wall time is the client's, and the processor time is the server's."""
    adopt_watchers()
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(redis(build, tool)) for tool in tools]
        load = 'exec redis-benchmark -s "$0" -q -n "$1" -r 100000 -t set,get,lpush,lpop >/dev/null'
        clients = [Job(build, Workload(["sh", "-c", load, str(socket), str(requests)]),
                       cores=CORES[:1]) for _, _, socket in servers]
        used: list[list[tuple[float, float]]] = []
        timings = side_by_side(clients, rounds, lambda: used.append(
            [(processor_seconds(pid), sum(map(processor_seconds, pids)))
             for pid, pids, _ in servers]))
    return {tool: [Timing(timing.wall, after[i][0] - before[i][0], after[i][1] - before[i][1])
                   for timing, before, after in zip(timings[i], used, used[1:])]
            for i, tool in enumerate(tools)}
