"""A real MPI job, confined to this machine: Open MPI over shared memory and loopback."""
import pytest

from harness.needs import need_commands
from harness.timeline import timeline

RANKS = 4
LEAK_BYTES = 100000
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", RANKS,
          "--host", f"localhost:{RANKS}", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
          "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]

# The ranks take turns to write, so the order of their writes is known.
SOURCE = f"""
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

void *volatile kept;

__attribute__((noinline)) void load_part(int rank) {{ kept = malloc((rank + 1) * {LEAK_BYTES}); }}

int main(int argc, char **argv)
{{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    load_part(rank);
    for (int turn = {RANKS} - 1; turn >= 0; turn--) {{
        if (turn == rank && write(open("turns", O_WRONLY | O_CREAT, 0600), "turn", rank + 1) < 0)
            return 1;
        MPI_Barrier(MPI_COMM_WORLD);
    }}
    return MPI_Finalize();
}}
"""


@pytest.fixture
def app(lab):
    need_commands("mpicc", "mpirun")
    (lab.folder / "app.c").write_text(SOURCE)
    lab.must(["mpicc", "-O1", "-g", "-o", lab.folder / "app", lab.folder / "app.c"])
    return lab.folder / "app"


def check_job(lab, trace):
    assert [rank["rank"] for rank in lab.report(trace)["ranks"]] == list(range(RANKS))
    slices = timeline(lab, trace).slices
    turns = sorted((int(row[2]), row[0]) for row in slices
                   if row[6] == "write" and f"path={lab.work}/turns" in row[7])
    assert [name for _, name in turns] == [f"app (rank {rank})" for rank in (3, 2, 1, 0)]
    (leaks,) = lab.perfetto.query(trace, """
        select process.name, sum(size) from heap_profile_allocation a join process using (upid)
        join stack_profile_callsite c on c.id = a.callsite_id
        join stack_profile_frame f on f.id = c.frame_id
        where f.name = 'load_part' group by 1 order by 1""")
    assert leaks == [[f"app (rank {rank})", str((rank + 1) * LEAK_BYTES)] for rank in range(RANKS)]


def test_each_rank_writes_a_trace_and_they_merge_into_one_timeline(lab, app):
    lab.must(["env", *lab.settings(output=None, min_wait_time=0), *MPIRUN,
              lab.command, "run", "--", app])
    traces = sorted(lab.work.glob("libtrace-app-*.pftrace"))
    assert sorted(trace.stem.split("-")[-1] for trace in traces) == [
        f"rank{rank}" for rank in range(RANKS)]
    lab.must([lab.command, "merge", *traces, "-o", lab.trace])
    check_job(lab, lab.trace)


def test_tracing_the_launcher_gives_one_trace_with_all_local_ranks(lab, app):
    lab.must(lab.launched("--min-wait-time=0", "--", *MPIRUN, app))
    lab.await_trace()
    check_job(lab, lab.trace)
