#!/bin/bash
# about: An idle pool hangs only if nothing else could wake it. Initializers that need each other hang too.
. "${0%/*}/hang.bash"
c++ -O1 -g -pthread -I"$root" -o app "$root/tests/cases/hangs/programs/standstills.cc" || fail "it does not compile"
healthy=(handler_posts hidden_thread other_process reads polls sigwait deadline computes)
launch ./app joined handled main_left unposted future recursive_once crossed_once crossed_statics "${healthy[@]}"
hangs joined await_job '*waits in pthread_cond_wait for has_job (4 threads); *joins thread*'
hangs handled await_job 'no thread can go on: *'
hangs main_left await_job '*(3 threads)*'
hangs unposted '*' '*await_post *waits in sem_wait for done*'
hangs future '*' '*await_result *waits in futex*'
hangs recursive_once use_once '*waits for first_once, which it is initializing itself*'
hangs crossed_once use_once '*to initialize *_once; *to initialize *_once*'
hangs crossed_statics '*' '*guard variable for *guard variable for *'
is_healthy "${healthy[@]}"
