/*
 * Finds the module that holds GHC's runtime, and tells from its strings how it was built. A format
 * string of the runtime's identifies the module, and the version is the string that the code passes
 * along with it.
 */
#pragma once

#include "heap/ghc/versions.h"
#include "image/module.h"

struct runtime {
	char release[24];              /* such as "9.6.6"; empty if it could not be told */
	const struct version *version; /* NULL if it is not known */
	bool is_threaded, is_profiled;
	struct range variables; /* the module's .bss */
};

/*
 * Each file is searched once. Unless `everywhere`, only the program and libHSrts are: a runtime in
 * any other library is found only after it was found there before.
 */
bool runtime_find(const GPtrArray *modules, bool everywhere, struct runtime *runtime);

static inline unsigned runtime_generation_size(const struct runtime *runtime)
{
	return runtime->is_threaded ? runtime->version->threaded_generation_size
				    : runtime->version->generation_size;
}
