# For the cases that need a control group with a memory limit, and so a virtual machine.
# shellcheck shell=bash disable=SC2154

# in_vm FILE... < SCRIPT. The script has these:
#   limited NAME COMMAND...  runs it as a user in a new group of 128 MB, and writes its status and
#                            the number of kills to the file NAME once the group is empty
#   $traced                  words that make a command a traced one
#   $one_fate                if it is 1, the kernel kills all of the group or nothing
in_vm() {
    {
        cat <<'SH'
traced="env LD_PRELOAD=/bin/libtrace.so LIBTRACE_MIN_WAIT_TIME=0"
one_fate=0
echo 1 >/proc/sys/kernel/yama/ptrace_scope || exit
limited() {
    name=$1 group=/sys/fs/cgroup/$1
    shift
    mkdir $group && echo 128M >$group/memory.max && echo $one_fate >$group/memory.oom.group || exit
    LIBTRACE_OUTPUT=$name.pftrace sh -c 'echo $$ >$0/cgroup.procs && exec as-user "$@"' $group "$@" 2>$name.err
    status=$?
    while grep -q . $group/cgroup.procs; do sleep 0.1; done
    echo "status $status, $(grep 'oom_kill ' $group/memory.events)" >$name
}
SH
        cat
    } >guest
    VM_SECONDS=280 "$root/scripts/run-in-vm" "${libtrace%/*}" guest "$@" >log 2>&1 ||
        fail "the guest failed: $(tail -1 log)"
}

# unharmed NAME: nothing was killed. Its trace becomes the one that `report` reads.
unharmed() {
    expect "$1: $(cat "$1")" "$1: status 0, oom_kill 0"
    mv "$1.pftrace" t.pftrace || fail "$1 has no trace: $(cat "$1.err")"
}
