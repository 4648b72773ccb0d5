/* Seccomp filters last through exec, but our copies do not. The recording passes them on. */
#pragma once

#include <linux/filter.h>
#include <stdint.h>

/* Call before installing a filter, in a process that records. */
void inherited_filters_pass_on(const struct sock_fprog *filter);

/* Call before any other look at the recording, with the number of filters that the kernel reports.
 * It makes only calls that the loader has made too. Returns 0 or a negative errno. */
long inherited_filters_obey(const char *recording_path, uint32_t count);
