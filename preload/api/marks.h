/* The calls of libtrace.h for counters, for events at given times, and for names. */
#pragma once

#include "preload/libtrace.h"

void marks_counter(struct libtrace_site_ *site, const char *name, unsigned flags, double value);
void marks_counter_at(const char *name, uint64_t ns, double value);
uint64_t marks_now(void);
void marks_begin(uint64_t track, const char *category, const char *name, uint64_t ns);
void marks_end(uint64_t track, uint64_t ns);
void marks_complete(uint64_t track, const char *category, const char *name, uint64_t start_ns,
                    uint64_t end_ns);
void marks_track_name(uint64_t track, const char *name);
void marks_thread_name(const char *name);
