/*
 * Opens each module's ELF file once, and keeps it for later samples. Files are known by build-id,
 * or else by device, inode and path. See module.h for the interface.
 */
#include <inttypes.h>
#include <unistd.h>

#include "image/symbols.h"

struct module_store {
	module_fetcher *fetch;
	void *context;
	char **debug_paths;
	GHashTable *files; /* by identity() */
};

static void close_file(void *data)
{
	struct module_file *file = data;
	if (file->symbols)
		symbols_destroy(file->symbols);
	if (file->debug_info)
		file->destroy_debug_info(file->debug_info);
	g_datalist_clear(&file->memos);
	g_free(file->segments);
	elf_end(file->elf);
	close(file->fd);
	g_free(file);
}

struct module_store *module_store_create(module_fetcher *fetch, void *context,
					 const char *const *debug_paths)
{
	elf_version(EV_CURRENT);
	struct module_store *store = g_new0(struct module_store, 1);
	store->fetch = fetch;
	store->context = context;
	store->debug_paths = debug_paths ? g_strdupv((char **)debug_paths) : g_new0(char *, 1);
	store->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_file);
	return store;
}

void module_store_destroy(struct module_store *store)
{
	g_hash_table_unref(store->files);
	g_strfreev(store->debug_paths);
	g_free(store);
}

void module_store_fetch_from(struct module_store *store, module_fetcher *fetch, void *context)
{
	store->fetch = fetch;
	store->context = context;
}

const char *const *module_store_debug_paths(const struct module_store *store)
{
	return (const char *const *)store->debug_paths;
}

int module_store_fetch(struct module_store *store, const struct module *module,
		       enum module_part part)
{
	return store->fetch ? store->fetch(store->context, module, part) : -1;
}

static bool read_segments(struct module_file *file)
{
	if (elf_getphdrnum(file->elf, &file->segment_count) != 0 || !file->segment_count ||
	    file->segment_count > file->size / sizeof(GElf_Phdr))
		return false;
	file->segments = g_new(GElf_Phdr, file->segment_count);
	for (size_t i = 0; i < file->segment_count; i++)
		if (!gelf_getphdr(file->elf, (int)i, &file->segments[i]))
			return false;
	return true;
}

/* Takes the descriptor. */
static struct module_file *open_file(int fd, const struct module *module)
{
	if (fd < 0)
		return NULL;
	struct module_file *file = g_new0(struct module_file, 1);
	file->fd = fd;
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (gelf_getclass(file->elf) == ELFCLASS64)
		file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size);
	if (!file->bytes || !read_segments(file) ||
	    (module->build_id && !module_has_build_id(file->elf, module->build_id))) {
		close_file(file);
		return NULL;
	}
	file->symbols = symbols_create(file->elf);
	return file;
}

static char *identity(const struct module *module)
{
	return module->build_id ? g_strdup(module->build_id)
				: g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", module->device,
						  module->inode, module->path);
}

/* Sets the module's load bias, and extends its range over all segments, .bss included. */
static void place(struct module *module)
{
	const struct module_file *file = module->file;
	bool is_first = true;
	for (const GElf_Phdr *at = file->segments; at < file->segments + file->segment_count;
	     at++) {
		if (at->p_type != PT_LOAD)
			continue;
		if (is_first)
			module->bias = module->range.start - align_down(at->p_vaddr, TARGET_PAGE);
		is_first = false;
		target_addr end = align_up(module->bias + at->p_vaddr + at->p_memsz, TARGET_PAGE);
		if (end < TARGET_ADDRESS_END)
			module->range.end = MAX(module->range.end, end);
	}
}

void module_store_load(struct module_store *store, struct module *module)
{
	g_autofree char *key = identity(module);
	module->file = g_hash_table_lookup(store->files, key);
	if (!module->file) {
		int here = module->build_id ? module_open_path(module->path) : -1;
		module->file = open_file(here, module);
		if (!module->file)
			module->file =
				open_file(module_store_fetch(store, module, MODULE_ITSELF), module);
		if (!module->file)
			return;
		module->file->store = store;
		g_hash_table_insert(store->files, g_steal_pointer(&key), module->file);
	}
	place(module);
}
