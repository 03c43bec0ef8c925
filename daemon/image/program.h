/* Which module is the program, where the kernel has it wrong. */
#pragma once

#include "image/module.h"

/*
 * After `ld.so ./server` the kernel takes the loader for the program. This moves `is_program` to
 * the one executable among the modules, whose files must have been loaded.
 */
void program_find_behind_loader(const GPtrArray *modules);
