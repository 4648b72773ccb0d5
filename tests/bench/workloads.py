"""The commands that the benchmark runs. Each gives a result that no tracer may change."""
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "workloads"
ABOUT = {
    "churn": "5 million small allocations from deep stacks",
    "churn-threads": "the same on two threads",
    "churn-jemalloc": "`churn` on jemalloc, traced or not",
    "python": "JSON and syntax trees, with `PYTHONMALLOC=malloc`",
    "sqlite3": "200,000 inserts, indexes and queries",
    "g++": "`cc1plus` on standard headers",
    "script": "a bash loop of 150 turns with `sed`, `basename` and `grep`",
    "build": "`make` compiles 60 small C files",
    "spawn": "300 short programs",
    "forks": "3,000 children that read a file",
    "smallio": "800,000 reads and writes of 64 bytes",
    "locks": "30 million locks and unlocks, with a second thread",
    "locks-single": "the same without one",
    "locks-contended": "four threads that contend",
    "messages": "two threads pass 400,000 messages through a queue and a pipe",
    "mappings": "120,000 replacements among 60,000 mappings",
    "mappings-few": "the same among 600",
}


@dataclass
class Workload:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    result_file: str = ""  # Compared, besides the standard output.
    cores: int = 1
    allocator: str = ""  # A library to preload, traced or not.


def compiler() -> Workload:
    """Runs g++'s compiler proper, because heaptrack does not follow children."""
    def ask(option: str) -> str:
        return subprocess.check_output(["g++", option], text=True).strip()

    return Workload([ask("-print-prog-name=cc1plus"), "-quiet", "-imultiarch",
                     ask("-print-multiarch"), "-D_GNU_SOURCE", "-std=c++17", "-O0",
                     str(SOURCES / "headers.cpp"), "-o", "headers.s"], result_file="headers.s")


def beside_memray(allocator: str, scale: float) -> Workload:
    """Runs the Python workload on an interpreter that has memray, which is installed if need be."""
    installer = SOURCES.parents[1] / "scripts" / "conda-python"
    python = subprocess.check_output([str(installer), "3.12", "pandas", "memray"], text=True)
    return Workload([python.strip(), str(SOURCES / "json_ast.py"), str(scale)],
                    {"PYTHONMALLOC": allocator, "PYTHONHASHSEED": "0"})


def workload(name: str, build: Path, scale: float) -> Workload:
    def built(program: str, *arguments: str, cores: int = 1) -> Workload:
        return Workload([str(build / "tests" / "workloads" / program), *arguments], cores=cores)

    def count(usual: int) -> str:
        return str(round(usual * scale))

    if name == "g++":
        return compiler()
    return {
        "churn": built("churn", str(scale)),
        "churn-threads": built("churn", str(scale), "2", cores=2),
        "churn-jemalloc": replace(built("churn", str(scale)), allocator="libjemalloc.so.2"),
        "python": Workload(["/usr/bin/python3", "-B", str(SOURCES / "json_ast.py"), str(scale)],
                           {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}),
        "sqlite3": Workload(["sqlite3", "-batch", "-init", "/dev/null", "orders.db",
                             f".parameter set @rows {count(200000)}",
                             f".read '{SOURCES / 'orders.sql'}'"]),
        "smallio": built("smallio", str(scale)),
        "locks": built("locks", str(scale), "uncontended"),
        "locks-single": built("locks", str(scale), "single"),
        "locks-contended": built("locks", str(scale), "contended", cores=2),
        "messages": built("messages", str(scale), cores=2),
        "spawn": Workload(["sh", str(SOURCES / "spawn.sh"), count(300)]),
        "script": Workload(["bash", str(SOURCES / "script.sh"), count(150)]),
        "build": Workload(["make", "-s", "-f", str(SOURCES / "small.mk"), f"UNITS={count(60)}"]),
        "forks": built("forks", count(3000)),
        "mappings": built("mappings", "60000", count(120000)),
        "mappings-few": built("mappings", "600", count(120000)),
        "ls": Workload(["ls", str(SOURCES)]),
    }[name]
