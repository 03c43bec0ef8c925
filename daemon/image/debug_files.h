/*
 * Finds the files that hold a module's debug information. One of another build is never taken.
 *
 * libdwfl's search will not do. It looks only at fixed paths of this host and then at debuginfod,
 * where we must also search whole folders by build-id, and ask the stub before the network.
 */
#pragma once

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
 * debuginfod. Like module_store_fetch(), it is for the thread that drives the analysis.
 */
bool debug_files_find(struct debug_files *files, const struct module *module,
		      struct debug_file *found);

/* The file that dwz moved shared entries to. False if `main` names one that cannot be had. */
bool debug_files_find_supplement(struct debug_files *files, const struct module *module,
				 const struct debug_file *main, struct debug_file *found);

/* Whether the file has DWARF entries, compressed or not. */
bool debug_files_has_entries(Elf *elf);

void debug_files_close(struct debug_file *file);
