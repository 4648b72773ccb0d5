/* `libtrace serve`: a running tree's profiles, over HTTP. */
#pragma once

#include "export/http/server.h"
#include "export/recording/file.h"

/* Returns when the tree or the attach has ended. A thread goes on using the file, so never close
 * it. */
void serve_tree(struct recording_file *file, struct http_server *server, bool is_on_loopback);
