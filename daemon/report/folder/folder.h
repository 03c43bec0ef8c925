/*
 * Files in a folder, written so that a full disk or a SIGKILL leaves what was there before. A file
 * is replaced by renaming a draft, and an append is undone by truncating to the old size.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct folder;

/* Makes the folder and its parents if need be. */
MUST_CHECK struct folder *folder_open(const char *path, GError **error);
void folder_destroy(struct folder *folder);
DEFINE_CLEANUP(folder)

bool folder_has(const struct folder *folder, const char *name);

/* Makes an empty file. Of several processes that try at once, one succeeds. */
MUST_CHECK bool folder_claim(struct folder *folder, const char *name, GError **error);

/* Atomically. The name may have folders in it, which are made. */
MUST_CHECK bool folder_replace(struct folder *folder, const char *name, const GString *text,
			       GError **error);

/* Adds all of the rows or none, after the header if the file is empty. */
MUST_CHECK bool folder_append(struct folder *folder, const char *name, const char *header,
			      const GString *rows, GError **error);

/* Takes back everything that was appended since the last call of either of these. */
void folder_roll_back(struct folder *folder);
void folder_commit(struct folder *folder);

/* Removes the files that NULL ends the list of, and the folder if folder_open() made it. */
void folder_remove(struct folder *folder, const char *const *names);
