#include "image/symbols.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/array.h"

struct symbols {
	pthread_mutex_t lock;
	atomic_bool is_read;
	GPtrArray *files;    /* Elf * */
	GArray *table;       /* struct symbol, at the file's addresses */
	GHashTable *by_name; /* to struct symbol * */
};

struct symbols *symbols_create(Elf *elf)
{
	struct symbols *symbols = g_new0(struct symbols, 1);
	pthread_mutex_init(&symbols->lock, NULL);
	symbols->files = g_ptr_array_new();
	symbols->table = ARRAY_OF(struct symbol);
	symbols->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	symbols_add_file(symbols, elf);
	return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
	g_hash_table_unref(symbols->by_name);
	g_array_unref(symbols->table);
	g_ptr_array_unref(symbols->files);
	pthread_mutex_destroy(&symbols->lock);
	g_free(symbols);
}

void symbols_add_file(struct symbols *symbols, Elf *elf)
{
	g_ptr_array_add(symbols->files, elf);
	symbols->is_read = false;
}

static void read_section(GArray *table, Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return;
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		struct symbol symbol = {elf_strptr(elf, header.sh_link, entry.st_name),
					range_at(entry.st_value, entry.st_size),
					GELF_ST_TYPE(entry.st_info)};
		if (entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS && symbol.name &&
		    symbol.name[0])
			g_array_append_val(table, symbol);
	}
}

/* Of symbols at one address, the largest comes last, and of aliases the plainest name. */
static int compare(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;
	if (left->range.start != right->range.start)
		return left->range.start < right->range.start ? -1 : 1;
	if (left->range.end != right->range.end)
		return left->range.end < right->range.end ? -1 : 1;
	return (int)strspn(right->name, "_") - (int)strspn(left->name, "_")
		       ?: strcmp(right->name, left->name);
}

static void read_all(struct symbols *symbols)
{
	GArray *table = g_array_set_size(symbols->table, 0);
	for (guint i = 0; i < symbols->files->len; i++) {
		Elf *elf = symbols->files->pdata[i];
		for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
			read_section(table, elf, section);
	}
	g_array_sort(table, compare);
	g_hash_table_remove_all(symbols->by_name);
	struct symbol *at = (struct symbol *)table->data;
	guint kept = 0;
	for (guint i = 0; i < table->len; i++) {
		if (kept && compare(&at[kept - 1], &at[i]) == 0)
			continue;
		at[kept] = at[i];
		g_hash_table_insert(symbols->by_name, (char *)at[kept].name, &at[kept]);
		kept++;
	}
	g_array_set_size(table, kept);
}

static const struct symbols *symbols_of(const struct module *module)
{
	if (!module->file)
		return NULL;
	struct symbols *symbols = module->file->symbols;
	if (!symbols->is_read) {
		pthread_mutex_lock(&symbols->lock);
		if (!symbols->is_read)
			read_all(symbols);
		symbols->is_read = true;
		pthread_mutex_unlock(&symbols->lock);
	}
	return symbols;
}

static struct symbol in_target(const struct module *module, struct symbol symbol)
{
	if (symbol.type != STT_TLS)
		symbol.range =
			range_at(symbol.range.start + module->bias, range_size(symbol.range));
	return symbol;
}

size_t symbols_count(const struct module *module)
{
	const struct symbols *symbols = symbols_of(module);
	return symbols ? symbols->table->len : 0;
}

struct symbol symbols_at(const struct module *module, size_t index)
{
	return in_target(module, g_array_index(symbols_of(module)->table, struct symbol, index));
}

bool symbols_find(const struct module *module, const char *name, struct symbol *symbol)
{
	const struct symbols *symbols = symbols_of(module);
	const struct symbol *found = symbols ? g_hash_table_lookup(symbols->by_name, name) : NULL;
	if (found)
		*symbol = in_target(module, *found);
	return found;
}

const struct module *symbols_find_module(const GPtrArray *modules, const char *name)
{
	struct symbol symbol;
	FOR_EACH_POINTER (const struct module, module, modules)
		if (symbols_find(module, name, &symbol))
			return module;
	return NULL;
}

bool symbols_find_at(const struct module *module, target_addr address, struct symbol *symbol)
{
	/* Labels and TLS offsets may lie between an address and the symbol that holds it. */
	enum {
		LOOK_BACK = 8
	};
	if (!symbols_count(module))
		return false;
	const struct symbol *table = (struct symbol *)module->file->symbols->table->data;
	uint64_t wanted = address - module->bias;
	size_t low = COUNT_LEADING(i, symbols_count(module), table[i].range.start <= wanted);
	for (size_t i = low; i-- > 0 && low - i <= LOOK_BACK;) {
		if (table[i].type != STT_TLS &&
		    (range_has(table[i].range, wanted) || table[i].range.start == wanted)) {
			*symbol = in_target(module, table[i]);
			return true;
		}
	}
	return false;
}
