/* Seccomp filters last through exec, but our copies do not. The recording passes them on. */
#pragma once

#include <linux/filter.h>
#include <stdint.h>

/* Call before installing a filter, in a process that records. */
void inherited_filters_pass_on(const struct sock_fprog *filter);

/* For a root, with the number of filters that the kernel reports: finds out which of our calls they
 * kill for. Returns 0 or a negative errno. */
long inherited_filters_try(uint32_t count);

/* Call before any other look at the recording, with the number of filters that the kernel reports.
 * It tries those that the recording does not know, which a static launcher may have added. Returns
 * 0 or a negative errno. */
long inherited_filters_obey(const char *recording_path, uint32_t count);
