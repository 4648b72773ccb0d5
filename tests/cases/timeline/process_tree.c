// about: One child execs under another name and exits with 7; another is killed inside a read. One trace shows all three processes.
// env: LIBTRACE_MIN_WAIT_TIME=0
// exit: 0
// leak: leak_in_parent 30000
// leak: leak_in_new_image 40000
// sql: select p.name glob '*process_tree*' from slice s join thread_track k on k.id = s.track_id join thread t using (utid) join process p using (upid) where s.name = 'malloc' and extract_arg(s.arg_set_id, 'debug.caller') glob 'leak_in_parent (*' => 1
// sql: select p.name glob '*second_image*' from slice s join thread_track k on k.id = s.track_id join thread t using (utid) join process p using (upid) where s.name = 'malloc' and extract_arg(s.arg_set_id, 'debug.caller') glob 'leak_in_new_image (*' => 1
// sql: select count(distinct p.pid) from slice s join thread_track k on k.id = s.track_id join thread t using (utid) join process p using (upid) where extract_arg(s.arg_set_id, 'debug.caller') glob 'leak_in_parent (*' or extract_arg(s.arg_set_id, 'debug.caller') glob 'leak_in_new_image (*' or extract_arg(s.arg_set_id, 'debug.caller') glob 'hang (*' => 3
// sql: select count(distinct target.tid) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in join thread_track ka on ka.id = a.track_id join thread_track kb on kb.id = b.track_id join thread source on source.utid = ka.utid join thread target on target.utid = kb.utid where a.name = 'fork' and a.category = 'thread' and source.tid != target.tid => 2
// sql: select count(*) > 0 from slice where category = 'thread' and name glob 'exec*' => 1
// sql: select count(*) > 0 from slice where category = 'thread' and extract_arg(arg_set_id, 'debug.status') = 7 => 1
// sql: select name, dur = -1 from slice where category = 'io' and extract_arg(arg_set_id, 'debug.caller') glob 'hang (*' order by ts => write 0; read 1
// sql: select category from slice where name = 'waitpid' and extract_arg(arg_set_id, 'debug.caller') glob 'kill_hung_child (*' => wait
#include <signal.h>

#include "tests/cases/await.h"

NOINLINE void leak_in_parent(void)
{
    CHECK(sink = malloc(30000));
}

NOINLINE void leak_in_new_image(void)
{
    CHECK(sink = malloc(40000));
}

NOINLINE void hang(int announce, int silent)
{
    char byte;
    CHECK(write(announce, "x", 1) == 1);
    CHECK(read(silent, &byte, 1) == 2);
}

NOINLINE void kill_hung_child(void)
{
    int announce[2], silent[2], status;
    char byte;
    CHECK(pipe(announce) == 0 && pipe(silent) == 0);
    pid_t pid = fork();
    if (pid == 0)
        hang(announce[1], silent[0]);
    CHECK(pid > 0 && read(announce[0], &byte, 1) == 1);
    AWAIT(sleeps(pid));
    CHECK(kill(pid, SIGKILL) == 0 && waitpid(pid, &status, 0) == pid && WIFSIGNALED(status));
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        leak_in_new_image();
        return 7;
    }
    leak_in_parent();
    CHECK(link(argv[0], "second_image") == 0 || errno == EEXIST);
    pid_t pid = fork();
    if (pid == 0)
        CHECK(execv("./second_image", (char *[]){"second_image", "again", NULL}) == 0);
    reap(pid, 7);
    kill_hung_child();
    SAY("done");
    return 0;
}
