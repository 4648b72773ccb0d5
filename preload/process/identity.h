/* This process's record, and those that it starts for its children. */
#pragma once

#include <pthread.h>

#include "preload/format/layout.h"

/* Set around a fork, for the child to adopt in whichever hook it runs first. */
extern __thread ref identity_forking_child;

/* These set `tracer.process`, unless the recording is full. */
void identity_register_image(void);
void identity_register_fork(void);

/* For `libtrace attach`, which lists and describes the process by itself. */
void identity_register_late(void);

/* This process's record from before its latest exec, if that is among so many of the newest. */
const struct recorded_process *identity_before_exec(int searched);

/* Starts the record of a child that is about to be made. Returns 0 if there is no room. */
ref identity_expect_child(enum origin origin, ref exec_path);

/* Completes it with the result of the call, or withdraws it if `pid` is negative. */
void identity_child_started(ref child, int32_t pid);

ref identity_child_reaped(int32_t pid, int wait_status);

/* Notes that the process is ending, or, with RECORDED_ALIVE, that an exec has failed. */
void identity_note_end(struct recorded_process *process, enum recorded_end end, int exit_code);

/* Returns 0 if the thread has ended. */
int32_t identity_tid_of(pthread_t thread);

/* Takes the answer of getpid or gettid, and falls back on libc's record if a sandbox refused it. */
int32_t identity_own_id(long answer);

/* The inode of this process's pid namespace, and the device of /proc; 0 where unknown. */
uint64_t identity_pid_namespace(void);
uint64_t identity_proc_device(void);
