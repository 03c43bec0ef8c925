/* Reads text files that an editor or a spreadsheet may have saved in another encoding. */
#pragma once

#include "base/error.h"

/* All of a file, which may be a pipe. */
MUST_CHECK GBytes *text_file_read(const char *path, GError **error);

/*
 * From UTF-8, UTF-16 or Windows-1252, to UTF-8 with no byte order mark and no NUL. With
 * `may_be_cut`, half a character at the end is dropped. `name` is for messages.
 */
MUST_CHECK GBytes *text_file_decode(const char *name, GBytes *bytes, bool may_be_cut,
				    GError **error);
