/*
 * The modules of a core file, and the search for their files. A core holds the first page of each
 * ELF file, whose headers and build-id tell whether a file on this host is the same build.
 */
#pragma once

#include "source/file/core_dump.h"

void core_modules_list(const struct core_dump *dump, GPtrArray *modules);

/* The PF_ flags of a mapping that gdb left out, as its module's headers would have it mapped. */
uint32_t core_modules_flags_at(const struct core_dump *dump, const struct module *module,
			       target_addr address);

/*
 * Looks where the module was, beside the core, and in `places`: files, and folders that hold it by
 * its name, its path or its build-id. Returns a descriptor, or -1.
 */
int core_modules_find_file(const struct core_dump *dump, const struct module *module,
			   const char *core_path, const char *const *places);
