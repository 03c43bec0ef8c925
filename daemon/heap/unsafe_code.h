/*
 * Finds the code in which an allocator may have its heap half changed, so that no thread is stopped
 * there. It works in a stripped module, by following direct calls from the allocator's entry
 * points.
 */
#pragma once

#include "image/module.h"
#include "image/plan.h"

/* Whether a call from the allocator's code at `caller` to this function stays in the allocator. */
typedef bool unsafe_code_filter(const struct module *module, struct range caller,
				struct range callee);

/* The ranges of the entries, up to a NULL, that the module has, and of what they call. */
GArray *unsafe_code_find(const struct module *module, const char *const *entries,
			 unsafe_code_filter *follows);

/* The two steps of that, for functions that were found some other way. */
void unsafe_code_add_function(GArray *functions, struct range function);
void unsafe_code_add_callees(const struct module *module, GArray *functions,
			     unsafe_code_filter *follows);

typedef void unsafe_code_finder(const struct module *module, GArray *ranges);

/*
 * Appends what a search without symbols finds. It runs once for each file, which remembers the
 * result under that name. Such a search may stray into the C library, so system calls are left out:
 * a thread that sleeps in one would seem never to leave the allocator.
 */
void unsafe_code_add_guessed(const struct module *module, const char *name,
			     unsafe_code_finder *find, struct plan *plan);

/* Appends those of an allocator that is linked into a program, less the C library's functions. */
void unsafe_code_add_linked(const struct module *module, const char *const *entries,
			    GArray *ranges);

/* Appends the ranges of the functions, up to a NULL, that the module has. */
void unsafe_code_add_named(const struct module *module, const char *const *names, GArray *ranges);

/* Appends the code that an allocator may call: the C library's. */
void unsafe_code_add_libraries(const GPtrArray *modules, GArray *ranges);
