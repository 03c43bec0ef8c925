/* The ELF files that a process has loaded. */
#pragma once

#include "proto/frame.h"
#include "stub/maps.h"

/* `memory` is the process's /proc/PID/mem. The list is in scratch memory. */
MUST_CHECK bool modules_list(pid_t pid, int memory, const struct maps *maps,
			     Wire__ModuleList *list);

/* Fills in the module whose first mapping this is; false if it is none's. */
MUST_CHECK bool modules_describe(int memory, const struct maps *maps, const struct area *first,
				 Wire__Module *module);
