/* The calls of libtrace.h that say what is recorded, and as whom. */
#pragma once

#include <stdint.h>

int capture_start(const char *tag);
int capture_stop(void);
int capture_toggle(void);
int capture_is_active(void);
int capture_discard(void);
void capture_thread_pause(void);
void capture_thread_resume(void);
void capture_set_rank(int rank);
void capture_set_time_offset(int64_t ns);
