/*
 * A Go program or plugin, as the runtime's record of it (moduledata) describes it: its sections and
 * its table of functions. Stripping removes neither. The record is found by its first word, which
 * points to that table's header.
 */
#pragma once

#include "base/cursor.h"
#include "heap/go/layout.h"
#include "image/image.h"

struct go_module {
	const struct image *image;
	const struct module *elf;
	unsigned minor;
	struct range text, types, plain_bss;
	/* .data and .bss, with a bit for each word that holds a pointer. The runtime makes the
	 * masks as it starts, and until then they are NULL. */
	struct go_segment {
		struct range range;
		const uint8_t *mask;
		target_addr mask_address;
	} data, bss;
	target_addr rodata, function_data;
	struct cursor names, units, files, pc_values, functions, index, type_links;
};

struct go_function {
	const struct go_module *module;
	target_addr entry, end;
	const char *name;
	const uint8_t *record;
	unsigned flags;
};

struct go_place {
	const char *function, *file;
	int line;
};

/* Such as "go1.22.3", or NULL if Go did not build the module. Free it with g_free(). */
char *go_module_version(const struct image *image, const struct module *elf);

bool go_module_find(struct go_module *module, const struct image *image, const struct module *elf,
		    unsigned minor);

/* `modules` is an array of struct go_module. */
bool go_module_function(const GArray *modules, target_addr code, struct go_function *function);
size_t go_module_function_count(const struct go_module *module);
bool go_module_function_at(const struct go_module *module, size_t index,
			   struct go_function *function);

/* These give -1 where the function has no such value. */
int32_t go_function_frame_size(const struct go_function *function, target_addr code);
int32_t go_function_value(const struct go_function *function, enum go_pc_table table,
			  target_addr code);

/* 0 if it has none. */
target_addr go_function_data(const struct go_function *function, enum go_function_data which);

enum {
	GO_MAX_INLINED = 64 /* a bound for following those calls */
};

/*
 * Where in the source that code is. If a call was inlined there, the place is in the callee, and
 * `*code` moves to the call; else it becomes 0.
 */
struct go_place go_function_place(const struct go_function *function, target_addr *code);
