"""Attaches and detaches at random moments change nothing in a program that checks its results."""
import os
import random
import re
import shutil
import signal
import time

import pytest

from harness.glibc import own_version
from harness.lab import PATIENCE_S, ROOT
from harness.needs import need, need_commands, need_library

SOURCE = ROOT / "tests" / "e2e" / "programs" / "restless.c"
MODES = "alone", "busy", "waiting"
FLAGS = [], [], ["--exact"], ["--cpu"], ["--leaks=off"], ["--paused"]
ATTACHES_PER_PROGRAM = 4


@pytest.fixture(autouse=True)
def processor():
    need(os.uname().machine == "x86_64", "x86-64")


def attach_once(lab, program, chance):
    """The command's pipes close only when its watcher has ended too."""
    ending = chance.choice([None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL, "early"])
    time.sleep(chance.uniform(0, 0.01))
    limit = [] if ending else ["--for", f"{chance.randint(1, 30)}ms"]
    lab.trace.unlink(missing_ok=True)
    flags = *limit, *chance.choice(FLAGS)
    command = lab.start([lab.command, "attach", "-o", lab.trace, *flags, program.pid])
    first = "" if ending == "early" else command.stderr.buffer.raw.readline().decode()
    if ending:
        time.sleep(chance.uniform(0, 0.05))
        command.send_signal(signal.SIGKILL if ending == "early" else ending)
    outcome = lab.finish(command)
    said = first + outcome.stderr
    print(program.args, flags, ending, said, sep="\n")
    assert program.poll() is None, lab.finish(program)
    if said:
        assert "attached to" in said and "trace: " in said and lab.trace.exists(), said
        assert not re.search("damaged|pass through|DEADLOCK|LEAK|UNREAPED", said), said
    assert outcome.status == (-9 if ending in (signal.SIGKILL, "early") else 0), said
    return bool(said)


def stress(lab, attaches):
    seed = random.randrange(1 << 32)
    print("seed", seed)
    chance = random.Random(seed)
    lab.compile(SOURCE, "-o", "restless", "-fno-builtin", "-ldl")
    for number in range(attaches // ATTACHES_PER_PROGRAM):
        program = lab.start_until_ready(["./restless", MODES[number % len(MODES)]])
        done = 0
        while done < ATTACHES_PER_PROGRAM:
            done += attach_once(lab, program, chance)
        program.terminate()
        assert lab.finish(program).own == (0, "done\n", [])


def test_a_few_attaches(lab):
    stress(lab, 12)


@pytest.mark.full
@pytest.mark.parametrize("glibc, attaches", [("own", 1000), ("newest", 60), ("oldest", 24)],
                         indirect=["glibc"])
def test_many_attaches(lab, glibc, attaches):
    stress(lab, attaches)


@pytest.mark.full
@pytest.mark.parametrize("glibc", ["oldest"], indirect=True)
def test_a_program_on_an_older_glibc_is_refused(lab, glibc, product):
    need(own_version() >= (2, 34), "a glibc whose symbols the oldest lacks")
    lab.compile(SOURCE, "-o", "restless", "-fno-builtin", "-ldl")
    program = lab.start_until_ready(["./restless", "waiting"])
    refusal = lab.run([product / "libtrace", "attach", "--for", "1ms", program.pid])
    assert refusal.status == 2 and "built for as old a glibc" in refusal.stderr, refusal
    program.terminate()
    assert lab.finish(program).own == (0, "done\n", [])


GUEST = """
chown 1000 . && scope=/proc/sys/kernel/yama/ptrace_scope
echo 1 >$scope
as-user /bin/sleep 1000 &
sleep 1
as-user libtrace attach --for 1ms -o t.pftrace $! 2>refused
libtrace attach --for 1ms -o root.pftrace $! 2>allowed
kill $!
for mode in alone busy waiting; do
    as-user env LD_LIBRARY_PATH=/bin restless $mode >>out &
    program=$!
    until rmdir ready 2>/dev/null; do kill -0 $program && sleep 0.1 || exit; done
    as-user libtrace attach --for 50ms -o t.pftrace $program 2>>said
    as-user libtrace attach --for 50ms --exact -o t.pftrace $program 2>>said
    mkfifo lines
    as-user libtrace attach -o t.pftrace $program 2>lines &
    { read -r line && kill -KILL $! && echo "$line" && cat; } <lines >>said
    rm lines
    kill $program && wait $program || exit
done
echo 3 >$scope
libtrace attach $$ 2>>refused
true
"""


@pytest.mark.full
def test_attaches_under_yama(lab):
    """The program lets anybody attach to it, and `sleep` does not."""
    need_commands("qemu-system-x86_64")
    (lab.folder / "guest").write_text(GUEST)
    (lab.folder / "libresolv.so.2").symlink_to(need_library("libresolv.so.2"))
    machine = lab.start([ROOT / "scripts" / "run-in-vm", lab.command.parent, lab.folder / "guest",
                         lab.program("restless"), lab.folder / "libresolv.so.2",
                         shutil.which("sleep")])
    assert lab.finish(machine, 2 * PATIENCE_S).status == 0
    refused, allowed, said, out = ((lab.work / name).read_text()
                                   for name in ("refused", "allowed", "said", "out"))
    assert "ptrace_scope is 1); attach with sudo" in refused and "ptrace_scope is 3" in refused
    assert "attached to" in allowed
    assert said.count("attached to") == said.count("trace: /") == 3 * len(MODES), said
    assert "pass through" not in said and out == "ready\ndone\n" * len(MODES)
