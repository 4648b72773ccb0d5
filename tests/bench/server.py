"""Times Redis under its own benchmark, with a core each."""
import shutil
import subprocess
import time
from pathlib import Path

from measure import CORES, ENVIRONMENT, SETTINGS, Timing, pinned, preload, run, scratch

CLIENT = ["redis-cli", "-s", "socket"]


def processor_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def time_redis(build: Path, requests: int, tool: str) -> Timing:
    """The seconds are the client's, and the processor time is the server's."""
    with scratch() as folder:
        # The server is this same file under another name, and its own package starts a service.
        (folder / "redis-server").symlink_to(str(shutil.which("redis-check-rdb")))
        traced = preload(build / "libtrace.so", tool) if tool in SETTINGS else []
        command = [*pinned(CORES[-1:]), "env", *traced, "./redis-server", "--port", "0",
                   "--unixsocket", "socket", "--save", "", "--logfile", "log"]
        with subprocess.Popen(command, cwd=folder, env={**ENVIRONMENT, "TMPDIR": str(folder)},
                              stderr=subprocess.DEVNULL) as server:
            try:
                while not (folder / "socket").exists() and server.poll() is None:
                    time.sleep(0.01)
                run([*CLIENT, "ping"], folder)
                before = processor_seconds(server.pid)
                load = run([*pinned(CORES[:1]), "redis-benchmark", "-s", "socket", "-q", "-n",
                            str(requests), "-r", "100000", "-t", "set,get,lpush,lpop"], folder)
                return Timing(load.seconds, processor_seconds(server.pid) - before)
            finally:
                server.terminate()
