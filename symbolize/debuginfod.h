/* The only part of the symbolizer that uses the network. */
#pragma once

/* Returns why no debuginfod server can be asked, or NULL. */
const char *symbol_debuginfod_problem(void);

/* Asks the servers in DEBUGINFOD_URLS for a debug file. Returns its path in the client's cache,
 * which the caller frees, or NULL; also if libdebuginfod is not installed. */
char *debuginfod_download(const char *build_id);
