/* The key of a pipe, a socket or an eventfd, on which its two ends agree. */
#pragma once

#include <sys/socket.h>

#include "preload/io/descriptors.h"
#include "preload/path/stamps.h"

/* A descriptor's `channel` is one of these, or else a key. */
enum { CHANNEL_UNKNOWN, CHANNEL_NONE };

/* The free bits of a descriptor's key. A socket reads from the side that it does not write to. */
enum { CHANNEL_SIDE = 1, CHANNEL_TWO_WAY = 2, CHANNEL_EVENTS = 4 };

/* Of what the descriptor writes, or CHANNEL_NONE. */
stamp_key channel_key_from_kernel(int fd, struct known_file file);
/* The same, if it is a pipe. */
stamp_key channel_key_of_pipe(int fd);

/* Of the connections that wait to be accepted at a readable address, or CHANNEL_NONE. */
stamp_key channel_key_of_listener(const struct sockaddr *address, socklen_t bytes);

/* Call these after the calls that make such a thing. */
void channel_keys_note_pair(const int *fds);
void channel_keys_note_eventfd(int fd);
void channel_keys_note_fifo(ref path);
