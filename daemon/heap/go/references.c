#include "heap/go/references.h"

#define MEMO_NAME "go references"

enum {
	INSTRUCTION_SIZE = 7, /* a REX prefix, an opcode, ModRM and the operand */
	LEA = 0x8d,
	LOAD = 0x8b,
	STORE = 0x89,
	/* How far the call may be from the load of its type, and then that of a closure's code. */
	MAX_TO_CALL = 96,
	MAX_TO_CLOSURE = 32,
};

enum allocator {
	ALLOCATES_ONE = 1,
	ALLOCATES_ARRAY,
};

struct search {
	const struct go_module *module;
	const uint8_t *code;
	uint64_t size;
	GHashTable *allocators; /* an entry, to its enum allocator */
	struct go_references *found;
};

static GHashTable *find_allocators(const struct go_module *module)
{
	GHashTable *allocators = g_hash_table_new(NULL, NULL);
	struct go_function function;
	for (size_t i = 0; i < go_module_function_count(module); i++) {
		if (!go_module_function_at(module, i, &function))
			continue;
		gpointer entry = GSIZE_TO_POINTER(function.entry);
		if (g_str_equal(function.name, "runtime.newobject"))
			g_hash_table_insert(allocators, entry, GINT_TO_POINTER(ALLOCATES_ONE));
		else if (g_str_has_prefix(function.name, "runtime.makeslice") ||
			 g_str_has_prefix(function.name, "runtime.growslice"))
			g_hash_table_insert(allocators, entry, GINT_TO_POINTER(ALLOCATES_ARRAY));
	}
	return allocators;
}

/* The address that a 64-bit LEA or MOV at that offset names, or 0. */
static inline target_addr operand_at(const struct search *search, uint64_t at)
{
	const uint8_t *code = search->code + at;
	if ((code[2] & 0xc7) != 0x05 || (code[0] & 0xf8) != 0x48 ||
	    (code[1] != LEA && code[1] != LOAD && code[1] != STORE))
		return 0;
	return cpu_relative_operand(code + 3, search->module->text.start + at + 3);
}

static uint32_t offset_of(const struct search *search, target_addr address)
{
	return address - search->module->elf->range.start;
}

/* A new closure gets its function's address at once. */
static bool add_closure(const struct search *search, uint64_t after_call, target_addr descriptor)
{
	for (uint64_t at = after_call; at < MIN(after_call + MAX_TO_CLOSURE, search->size); at++) {
		target_addr operand = operand_at(search, at);
		if (!operand)
			continue;
		if (!range_has(search->module->text, operand))
			break;
		g_hash_table_insert(search->found->closures,
				    GUINT_TO_POINTER(offset_of(search, operand)),
				    GUINT_TO_POINTER(offset_of(search, descriptor)));
		return true;
	}
	return false;
}

/* The allocator that is called before any other type is loaded, or 0. Moves `*at` past the call. */
static enum allocator find_call(const struct search *search, uint64_t *at)
{
	const struct go_module *module = search->module;
	for (uint64_t end = MIN(*at + MAX_TO_CALL, search->size);
	     *at < end && !range_has(module->types, operand_at(search, *at)); ++*at) {
		target_addr callee =
			cpu_branch_target(search->code + *at, module->text.start + *at);
		gpointer found =
			callee ? g_hash_table_lookup(search->allocators, GSIZE_TO_POINTER(callee))
			       : NULL;
		if (found) {
			*at += CPU_BRANCH_SIZE;
			return GPOINTER_TO_INT(found);
		}
	}
	return 0;
}

/* Strings and other constants lie among the descriptors, so this may be none. */
static void add_type(const struct search *search, uint64_t at, target_addr descriptor)
{
	const struct go_module *module = search->module;
	const uint8_t *bytes = descriptor % TARGET_WORD
				       ? NULL
				       : image_view(module->image, descriptor, DESCRIPTOR_END);
	if (!bytes)
		return;
	uint64_t next = at + INSTRUCTION_SIZE;
	enum allocator allocator = find_call(search, &next);
	if (allocator == ALLOCATES_ONE && add_closure(search, next, descriptor))
		return;
	if (!allocator && (bytes[DESCRIPTOR_KIND] & DESCRIPTOR_KIND_BITS) != GO_MAP)
		return;
	struct go_allocation allocation = {offset_of(search, module->text.start + at),
					   offset_of(search, descriptor),
					   allocator == ALLOCATES_ARRAY};
	g_array_append_val(search->found->allocations, allocation);
}

static int compare_uses(const void *left, const void *right)
{
	const struct go_use *a = left, *b = right;
	return ORDER(a->target, b->target) ?: ORDER(a->code, b->code);
}

static void search_code(struct search *search)
{
	const struct go_module *module = search->module;
	for (uint64_t at = 0; at < search->size; at++) {
		target_addr operand = operand_at(search, at);
		if (G_LIKELY(!operand))
			continue;
		if (range_has(module->types, operand)) {
			add_type(search, at, operand);
		} else if (range_has(module->data.range, operand) ||
			   range_has(module->bss.range, operand)) {
			struct go_use use = {offset_of(search, operand),
					     offset_of(search, module->text.start + at)};
			g_array_append_val(search->found->uses, use);
		}
	}
	g_array_sort(search->found->uses, compare_uses);
}

static void destroy(void *memo)
{
	struct go_references *references = memo;
	g_array_unref(references->allocations);
	g_array_unref(references->uses);
	g_hash_table_unref(references->closures);
	g_free(references);
}

const struct go_references *go_references_of(const struct go_module *module)
{
	struct go_references *found = g_datalist_get_data(&module->elf->file->memos, MEMO_NAME);
	if (found)
		return found;
	found = g_new(struct go_references, 1);
	*found = (struct go_references){ARRAY_OF(struct go_allocation), ARRAY_OF(struct go_use),
					g_hash_table_new(NULL, NULL)};
	g_autoptr(GHashTable) allocators = find_allocators(module);
	struct search search = {module, .allocators = allocators, .found = found};
	search.code = module_bytes(module->elf, module->text.start, &search.size);
	search.size = search.code ? MIN(search.size, range_size(module->text)) : 0;
	search.size -= MIN(search.size, INSTRUCTION_SIZE);
	search_code(&search);
	g_datalist_set_data_full(&module->elf->file->memos, MEMO_NAME, found, destroy);
	return found;
}

size_t go_references_search(const struct go_module *module, target_addr address)
{
	const GArray *uses = go_references_of(module)->uses;
	return COUNT_LEADING(i, uses->len,
			     g_array_index(uses, struct go_use, i).target <
				     address - module->elf->range.start);
}
