/*
 * Finds the files that hold a module's debug information. One of another build is never taken.
 *
 * libdwfl's dwfl_standard_find_debuginfo() does not serve here: it opens any path that the target's
 * file names, be that a device or a FIFO, and it goes from this host straight to debuginfod, where
 * we must first ask the target's side.
 */
#pragma once

#include "base/error.h"
#include "image/module.h"

/* An open ELF file. A zeroed struct is none. */
struct debug_file {
	int fd;
	Elf *elf;
};

/* Remembers what lies under the folders of --debug-dir. */
struct debug_files;

struct debug_files *debug_files_create(void);
void debug_files_destroy(struct debug_files *files);

/*
 * Tries the module's own file, --debug-dir, this host's usual places, the target's side, and
 * debuginfod. Like module_store_fetch(), it is for the thread that drives the analysis. There
 * is an error only if a place could not be asked.
 */
bool debug_files_find(struct debug_files *files, const struct module *module,
		      struct debug_file *found, GError **error);

/* The file that dwz moved shared entries to. False if `main` names one that cannot be had. */
bool debug_files_find_supplement(struct debug_files *files, const struct module *module,
				 const struct debug_file *main, struct debug_file *found,
				 GError **error);

/* Whether the file has DWARF entries, compressed or not. */
bool debug_files_has_entries(Elf *elf);

/* Visits each path, and each file in those that are folders, at any depth. */
void debug_files_walk(const char *const *paths, void (*visit)(void *context, const char *path),
		      void *context);

/* Where the file lies on this host, or NULL. Free it with g_free(). */
char *debug_files_path(const struct debug_file *file);

/* Takes over the descriptor, which may be -1. Changes to the file's bytes stay in our memory. */
bool debug_files_open(int fd, struct debug_file *file);
void debug_files_close(struct debug_file *file);
