/*
 * A module's DWARF, opened with libdw. Its files are looked for once and unpacked when first read.
 * What libdw cannot read directly (zstd, DWARF 5 supplements, split units) is first rewritten into
 * a copy in memory. libdw is not thread-safe, so callers take turns.
 */
#pragma once

#include <elfutils/libdw.h>

#include "image/debug_files.h"

struct debug_info;

/*
 * NULL if there is none. It lives as long as the module's file, or longer with a reference. For the
 * thread that drives the analysis, while no worker runs.
 */
struct debug_info *debug_info_find(struct debug_files *files, const struct module *module);

struct debug_info *debug_info_ref(struct debug_info *info);
void debug_info_unref(void *info);

/* Whether debug_info_find() has found some. */
bool debug_info_is_known(const struct module *module);

/* Why debug information that the module has, or may have, was not read; else NULL. */
const char *debug_info_failure(const struct module *module);

/* NULL if it is damaged. */
Dwarf *debug_info_dwarf(struct debug_info *info);

/* The entries that dwz moved to a shared file; NULL if there are none. */
Dwarf *debug_info_supplement(struct debug_info *info);
