"""`snapshot`, `start` and `stop` on a server, which goes on undisturbed."""
import select
import shutil

import pytest

from harness.lab import PATIENCE_S, eventually
from harness.needs import unshare


def serve(lab, **settings):
    return lab.start_until_ready(lab.preloaded(lab.program("server"), **settings))


def ask(server, line):
    server.stdin.write(f"{line}\n")
    server.stdin.flush()
    assert server.stdout.readline() == "done\n"


def snapshot(lab, server, name):
    lab.must([lab.command, "snapshot", server.pid, "-o", name])
    return lab.report(name)


def kept_bytes(report):
    return sum(site["leaked_bytes"] for site in report["top"]["leaked"]
               if site["function"] == "keep")


def test_snapshots_show_the_run_so_far(lab):
    server = serve(lab)
    ask(server, 100_000)
    first = snapshot(lab, server, "first.pftrace")
    ask(server, 200_000)
    second = snapshot(lab, server, "second.pftrace")
    assert (kept_bytes(first), kept_bytes(second)) == (100_000, 300_000)
    assert first["processes"][0]["end"] == "running"
    assert "keep" in lab.must([lab.command, "diff", "first.pftrace", "second.pftrace"]).stdout
    assert lab.finish(server).status == 0
    assert lab.leaks()["keep"] == 300_000


def test_snapshots_get_names_of_their_own(lab):
    server = serve(lab)
    for _ in range(2):
        lab.must([lab.command, "snapshot", server.pid])
    assert len(list(lab.work.glob("*.pftrace"))) == 2


def test_a_snapshot_of_a_hung_program_reports_its_deadlock(lab):
    server = serve(lab)
    ask(server, "")
    (finding,) = eventually(lambda: snapshot(lab, server, "hung.pftrace")["findings"], "a finding")
    assert finding["kind"] == "deadlock" and all("cross" in stack for stack in finding["stacks"])
    assert "left_lock" in finding["message"] and "right_lock" in finding["message"]


def test_only_what_lies_between_start_and_stop_is_recorded(lab):
    server = serve(lab, paused=1)
    ask(server, 10_000)
    lab.must([lab.command, "start", server.pid])
    ask(server, 200_000)
    lab.must([lab.command, "stop", server.pid])
    ask(server, 3_000_000)
    assert lab.finish(server).status == 0
    assert lab.leaks() == {"keep": 200_000}
    assert lab.column("select name from slice where category = 'user'") == ["capture"]


@pytest.mark.parametrize("inside_another_tree", [False, True])
def test_the_pid_of_run_will_do(lab, inside_another_tree):
    outer = lab.preloaded(output=lab.work / "outer.pftrace") if inside_another_tree else []
    server = lab.start_until_ready([*outer, *lab.launched("--paused", lab.program("server"))])
    ask(server, 10_000)
    lab.must([lab.command, "start", server.pid])
    ask(server, 200_000)
    lab.must([lab.command, "stop", server.pid])
    ask(server, 3_000_000)
    assert kept_bytes(snapshot(lab, server, "now.pftrace")) == 200_000


def test_an_untraced_process_is_refused(lab):
    server = lab.start_until_ready([lab.program("server")])
    for command in "snapshot", "start", "stop":
        outcome = lab.run([lab.command, command, server.pid])
        assert outcome.status == 2 and outcome.lines_with("not traced")


def test_a_pipe_on_stderr_ends_when_the_root_closes_it(lab):
    server = serve(lab)
    ask(server, "close")
    assert select.select([server.stderr], [], [], PATIENCE_S)[0] and server.stderr.read() == ""
    ask(server, 50_000)
    assert lab.finish(server).status == 0 and lab.leaks()["keep"] == 50_000


def test_a_watcher_that_cannot_start_leaves_the_recording(lab):
    folder = lab.new_folder("broken")
    shutil.copy(shutil.which("false"), folder / "libtrace")
    library = shutil.copy(lab.library, folder)
    outcome = lab.must(lab.preloaded(lab.program("server"), preload=library))
    assert len(outcome.said) == 1 and outcome.lines_with("libtrace recover")
    lab.recover(*lab.recordings())
    assert lab.report()["processes"][0]["end"] == "exit"


def test_pid_one_takes_its_children_and_the_recording_with_it(lab):
    lab.must([*unshare("--pid", "--fork", "--mount-proc"),
              *lab.preloaded("sh", "-c", "sleep 60 & exit")])
    assert not lab.recordings()
    assert "running" not in {process["end"] for process in lab.report()["processes"]}
