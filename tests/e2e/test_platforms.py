"""Other C libraries, another processor and another kernel."""
import shlex

import pytest

from harness.lab import ROOT, Outcome
from harness.needs import need_commands, need_library
from test_cases import CASES, check_trace, compile_case, exceptions, read_header, run_case


def cases_on(system, *folders):
    return [pytest.param(source, id=f"{folder}-{source.stem}", marks=exceptions(source, system))
            for folder in folders for source in sorted((CASES / folder).glob("*.c*"))]


def test_musl_is_refused_in_one_line(lab):
    need_commands("make", "musl-gcc")
    outcome = lab.run(["make", "-s", "-k", "-C", ROOT, f"BUILD={lab.work}", "CC=musl-gcc"])
    said = [line for line in outcome.stderr.splitlines() if not line.startswith("make")]
    assert outcome.status != 0 and len(said) == 1 and "needs glibc" in said[0], outcome


@pytest.mark.emulated
@pytest.mark.parametrize("source", cases_on("aarch64", "safety", "timeline", "transparency"))
def test_emulated_case(lab, source):
    """qemu-user refuses the clone that hides the watcher, so the command converts afterwards.

    The cases that are scripts all need the watcher.
    """
    header = read_header(source)
    compile_case(lab, source, header)
    program = f"./{source.stem}"
    untraced = run_case(lab, header, [program])
    assert run_case(lab, header, lab.preloaded(*header["env"], program)) == untraced
    (recording,) = lab.recordings()
    lab.recover(recording)
    check_trace(lab, header)


# Runs a program untraced and traced, as a container's user would on Ubuntu, whose Yama is strict.
GUEST = """
echo 1 >/proc/sys/kernel/yama/ptrace_scope
group=/sys/fs/cgroup/case
mkdir $group && echo 256M >$group/memory.max && (cd /bin && cp {files} "$OLDPWD") || exit
chown 1000 .
limited() {{
    name=$1 && shift
    sh -c 'echo $$ >$0/cgroup.procs && exec {user} env LD_LIBRARY_PATH=/bin "$@"' $group "$@" \\
        >$name.out 2>$name.err &
    wait $!
    echo $? >$name.status
    while grep -q . $group/cgroup.procs; do sleep 0.1; done
}}
limited untraced ./{program}
limited traced LD_PRELOAD=/bin/libtrace.so LIBTRACE_OUTPUT=t.pftrace {settings} ./{program}
rm {files}
grep -x 'oom_kill 0' $group/memory.events
"""


@pytest.mark.full
@pytest.mark.parametrize("source", cases_on("vm", "safety", "harmless", "transparency"))
def test_case_in_a_virtual_machine(lab, source):
    need_commands("qemu-system-x86_64")
    header = read_header(source)
    compile_case(lab, source, header)
    files = [path.name for path in lab.work.iterdir()]
    (lab.folder / "guest").write_text(GUEST.format(
        files=shlex.join(files), program=source.stem, settings=shlex.join(header["env"]),
        user="" if "root" in " ".join(header["needs"]).split() else "as-user"))
    # glibc opens libgcc only when it has to unwind a thread.
    (lab.folder / "libgcc_s.so.1").symlink_to(need_library("libgcc_s.so.1"))
    lab.must([ROOT / "scripts" / "run-in-vm", lab.command.parent, lab.folder / "guest",
              lab.folder / "libgcc_s.so.1", *files])

    def outcome(name):
        status, out, err = ((lab.work / f"{name}.{part}").read_text()
                            for part in ("status", "out", "err"))
        return Outcome(int(status), out, err).own

    (ending,) = header["exit"]
    assert outcome("untraced")[0] == int(ending.split()[-1]) + 128 * ending.startswith("signal")
    assert outcome("traced") == outcome("untraced")
    lab.trace = lab.work / "t.pftrace"
    check_trace(lab, header)
