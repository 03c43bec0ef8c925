/*
 * A module is an ELF file as the target has it mapped. Its file is opened once, and shared by the
 * modules of every sample through the module store.
 */
#pragma once

#include <gelf.h>
#include <glib.h>

#include "base/address.h"
#include "base/array.h"
#include "base/cleanup.h"

struct module_file;

struct module {
	char *path;         /* in the target's mount namespace */
	char *build_id;     /* in hex; NULL if it has none */
	struct range range; /* with .bss, once the file is known */
	uint64_t bias;      /* add this to the file's addresses */
	bool is_program;
	uint64_t device, inode;
	struct module_file *file; /* NULL if it could not be had */
};

enum module_part {
	MODULE_ITSELF,
	MODULE_DEBUG,
	MODULE_SUPPLEMENT, /* what .gnu_debugaltlink names */
	MODULE_PACKAGE,    /* .dwp */
};

/*
 * Gets a file from the target's side: a descriptor, or -1. It may talk to the stub, so it is called
 * only between captures, by the thread that drives the analysis.
 */
typedef int module_fetcher(void *context, const struct module *module, enum module_part part);

struct module_file {
	int fd;
	Elf *elf;
	const uint8_t *bytes;
	size_t size;
	GElf_Phdr *segments;
	size_t segment_count;
	struct module_store *store;
	struct symbols *symbols;
	/* Kept for debug_info.c, which loads it when first asked. */
	struct debug_info *debug_info;
	GDestroyNotify destroy_debug_info;
	GData *memos; /* what a heap reader has worked out about the file, under its own name */
};

struct module_store;

/* `debug_paths` is what --debug-dir gave, ended by NULL; it may be NULL. */
struct module_store *module_store_create(module_fetcher *fetch, void *context,
					 const char *const *debug_paths);
void module_store_destroy(struct module_store *store);

/* For a store that several sources share: where files come from now. `fetch` may be NULL. */
void module_store_fetch_from(struct module_store *store, module_fetcher *fetch, void *context);

const char *const *module_store_debug_paths(const struct module_store *store);
int module_store_fetch(struct module_store *store, const struct module *module,
		       enum module_part part);

/*
 * Finds the module's file and sets its bias and full range. A file of the same path and build-id on
 * this host will do; otherwise it is fetched. The store outlives the module.
 */
void module_store_load(struct module_store *store, struct module *module);

/* Lists of struct module *, in address order. */
GPtrArray *modules_create(void);
struct module *modules_add(GPtrArray *modules, const char *path, struct range range,
			   const uint8_t *build_id, size_t build_id_size);
const struct module *modules_find(const GPtrArray *modules, target_addr address);

static inline const struct module *modules_at(const GPtrArray *modules, size_t index)
{
	return modules->pdata[index];
}

/* The path's last part. */
const char *module_name(const struct module *module);

/* Whether it is the loader, the C or C++ run-time library, an allocator, or our own. */
bool module_is_system(const struct module *module);

/* The file's bytes for that address and how many follow in the segment; NULL if there are none. */
const uint8_t *module_bytes(const struct module *module, target_addr address, uint64_t *available);

/* Where the first program header of that type (PT_TLS, PT_GNU_EH_FRAME) lies in the target. */
bool module_segment(const struct module *module, uint32_t type, struct range *range);

/* Its .bss if that is at least so large, else an empty range. Without its file, all of it. */
struct range module_zero_filled(const struct module *module, uint64_t least_size);

/* In hex, or NULL if it is empty. Free it with g_free(). */
char *module_spell_id(const uint8_t *bytes, size_t size);

/* An ELF file's build-id in hex, or NULL. Free it with g_free(). */
char *module_read_build_id(Elf *elf);
bool module_has_build_id(Elf *elf, const char *wanted);

/* NULL if the file has no contents for a section of that name. */
Elf_Scn *module_find_section(Elf *elf, const char *name);

/*
 * Opens a path that the target named, if it is a regular file: merely opening a device or a FIFO
 * could do harm. Returns a descriptor, or -1.
 */
int module_open_path(const char *path);
