/* Asks the debuginfod servers of DEBUGINFOD_URLS for debug files. */
#pragma once

#include "base/error.h"

/*
 * Returns a descriptor, or -1, with an error unless the servers just do not have the file. Once
 * they have stalled they are not asked again, since each module would wait as long.
 */
int debug_server_download(const char *build_id, GError **error);
