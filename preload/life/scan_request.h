/* An exiting process asks the watcher to scan it for unreachable blocks, and holds still while its
 * memory is copied. preload/format/scan_handshake.h has the steps. */
#pragma once

#include <stdbool.h>

/* Tells the process's record where our tables are. A forked child's record inherits that. */
void scan_request_show_tables(void);

/* Call before libc's exit makes the streams forget the buffers that setvbuf gave them. */
void scan_request_keep_buffers(void);

/* Whether this process should ask. That depends on what it would cost. */
bool scan_request_is_due(void);

/* Call with no other thread running. `called` is as for ending_note. Returns false if it has waited
 * for the watcher in vain. */
bool scan_request_make(const void *called);

/* For a thread that exits while another makes the request. Returns as that does. */
bool scan_request_await(void);

/* In place of a request, if other threads still run. */
void scan_request_forgo(void);
