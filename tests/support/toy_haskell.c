#include "tests/support/toy_haskell.h"

#include <string.h>

#include "image/symbols.h"

#define HEAP UINT64_C(0x4200000000)

enum {
	CODE = 0x400000,
	DATA = 0x401000,
	FILE_START = 0x500000,
	MALLOCED = 0x600000,

	NIL = DATA,
	VARIABLES = DATA + 64,
	VARIABLES_SIZE = 64,
	STABLE_TABLE = MALLOCED,
	STABLE_COUNT = 64,
	FIRST_FREE_STABLE = 8,
	GENERATIONS = MALLOCED + 528,
	GENERATION_SIZE = 232,
	GENERATION_TO = 120,

	MEGABLOCK = 1 << 20,
	DESCRIPTORS = 256,
	FIRST_BLOCK = 16 << 10,
	TABLE_SIZE = 40,
	ONE_POINTER = 5, /* ARG_P */
};

/* The program's file: the two addresses that its code would pass to printf(), and strings. */
static const char file[] = "\x10\x00\x50\x00\x0a\x00\x50\x00\0\0"
			   "9.6.6\0"
			   "    (GHC version %s for %s)\n\0"
			   "rts_v";

struct toy_haskell {
	struct module_file file;
	GElf_Phdr segments[2];
	uint8_t code[TARGET_PAGE], data[TARGET_PAGE], malloced[TARGET_PAGE], *heap;
	size_t heap_size;
	target_addr next_table, next_closure;
	unsigned roots;
};

static uint8_t *place_of(const struct toy_haskell *toy, target_addr address)
{
	if (address >= HEAP)
		return toy->heap + (address - HEAP);
	const uint8_t *page = address >= MALLOCED ? toy->malloced
			      : address >= DATA   ? toy->data
						  : toy->code;
	return (uint8_t *)page + address % TARGET_PAGE;
}

static void store(struct toy_haskell *toy, target_addr address, const uint64_t *words, size_t count)
{
	memcpy(place_of(toy, address), words, count * TARGET_WORD);
}

target_addr toy_haskell_table(struct toy_haskell *toy, unsigned type, uint64_t layout,
			      const char *name)
{
	target_addr text = toy->next_table;
	size_t size = name ? align_up(strlen(name) + 1, TARGET_WORD) : 0;
	if (name)
		g_strlcpy((char *)place_of(toy, text), name, size);
	target_addr info = toy->next_table += size + TABLE_SIZE;
	store(toy, info - 24,
	      TOY_WORDS(name ? (uint32_t)(text - info) : ONE_POINTER, layout, type));
	return info;
}

target_addr toy_haskell_nil(void)
{
	return NIL + 1;
}

static void lay_out_runtime(struct toy_haskell *toy)
{
	target_addr oldest = GENERATIONS + GENERATION_SIZE;
	store(toy, NIL, TOY_WORDS(toy_haskell_table(toy, TOY_CONSTR, 0, "ghc-prim:GHC.Types.[]")));
	store(toy, VARIABLES,
	      TOY_WORDS(oldest, GENERATIONS, GENERATIONS, STABLE_COUNT, STABLE_TABLE));
	store(toy, GENERATIONS + GENERATION_TO, TOY_WORDS(oldest));
	store(toy, oldest, TOY_WORDS(1));
	store(toy, oldest + GENERATION_TO, TOY_WORDS(oldest));
	for (unsigned i = 0; i < STABLE_COUNT; i++)
		store(toy, STABLE_TABLE + i * TARGET_WORD, TOY_WORDS(toy_haskell_nil()));
	/* One group of evacuated blocks in each. */
	for (target_addr at = HEAP; at < HEAP + toy->heap_size; at += MEGABLOCK)
		store(toy, at + DESCRIPTORS,
		      TOY_WORDS(at + FIRST_BLOCK, at + MEGABLOCK, 0, 0, GENERATIONS,
				UINT64_C(1) << 48, (MEGABLOCK - FIRST_BLOCK) / TARGET_PAGE));
}

struct toy_haskell *toy_haskell_create(unsigned megablocks)
{
	struct toy_haskell *toy = g_new0(struct toy_haskell, 1);
	toy->segments[0] = (GElf_Phdr){.p_type = PT_LOAD,
				       .p_flags = PF_X,
				       .p_vaddr = FILE_START,
				       .p_filesz = sizeof(file)};
	toy->segments[1] = (GElf_Phdr){.p_type = PT_LOAD,
				       .p_flags = PF_W,
				       .p_vaddr = VARIABLES,
				       .p_memsz = VARIABLES_SIZE};
	toy->file = (struct module_file){.fd = -1,
					 .bytes = (const uint8_t *)file,
					 .size = sizeof(file),
					 .segments = toy->segments,
					 .segment_count = 2,
					 .symbols = symbols_create(NULL)};
	toy->heap_size = (size_t)megablocks * MEGABLOCK;
	toy->heap = g_malloc0(toy->heap_size);
	toy->next_table = CODE;
	toy->next_closure = HEAP + FIRST_BLOCK;
	lay_out_runtime(toy);
	return toy;
}

void toy_haskell_destroy(struct toy_haskell *toy)
{
	symbols_destroy(toy->file.symbols);
	if (toy->file.debug_info)
		toy->file.destroy_debug_info(toy->file.debug_info);
	g_datalist_clear(&toy->file.memos);
	g_free(toy->heap);
	g_free(toy);
}

target_addr toy_haskell_next(const struct toy_haskell *toy)
{
	return toy->next_closure;
}

target_addr toy_haskell_allocate(struct toy_haskell *toy, const uint64_t *words, size_t count)
{
	if (toy->next_closure % MEGABLOCK + count * TARGET_WORD >= MEGABLOCK)
		toy->next_closure = align_up(toy->next_closure, MEGABLOCK) + FIRST_BLOCK;
	target_addr address = toy->next_closure;
	toy->next_closure += count * TARGET_WORD;
	assert_true(toy->next_closure <= HEAP + toy->heap_size);
	store(toy, address, words, count);
	return address;
}

void toy_haskell_add_root(struct toy_haskell *toy, uint64_t pointer)
{
	assert_true(FIRST_FREE_STABLE + toy->roots < STABLE_COUNT);
	store(toy, STABLE_TABLE + (FIRST_FREE_STABLE + toy->roots++) * TARGET_WORD,
	      TOY_WORDS(pointer));
}

void toy_haskell_flag_last_group(struct toy_haskell *toy, uint16_t flags, uint64_t generation)
{
	store(toy, HEAP + toy->heap_size - MEGABLOCK + DESCRIPTORS + 4 * TARGET_WORD,
	      TOY_WORDS(generation ?: GENERATIONS, (uint64_t)flags << 48));
}

static const struct range changeable[] = {
	{HEAP + FIRST_BLOCK, HEAP + FIRST_BLOCK + 1024}, {CODE, CODE + 1024},
	{HEAP + DESCRIPTORS, HEAP + DESCRIPTORS + 128},  {DATA, VARIABLES + VARIABLES_SIZE},
	{MALLOCED, GENERATIONS + 2 * GENERATION_SIZE},
};

GByteArray *toy_haskell_save(const struct toy_haskell *toy)
{
	GByteArray *bytes = g_byte_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(changeable); i++)
		g_byte_array_append(bytes, place_of(toy, changeable[i].start),
				    range_size(changeable[i]));
	return bytes;
}

void toy_haskell_restore(struct toy_haskell *toy, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(changeable) && size; i++) {
		size_t part = MIN(size, range_size(changeable[i]));
		memcpy(place_of(toy, changeable[i].start), bytes, part);
		bytes += part;
		size -= part;
	}
}

void toy_haskell_analyse(struct toy_haskell *toy, struct analysis *analysis)
{
	const struct range ranges[] = {range_at(CODE, TARGET_PAGE), range_at(DATA, TARGET_PAGE),
				       range_at(MALLOCED, TARGET_PAGE),
				       range_at(HEAP, toy->heap_size)};
	struct image *image = analysis->image;
	image_clear(image);
	image->method = "copy";
	for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
		struct mapping mapping = {.range = ranges[i],
					  .path = g_strdup(""),
					  .readable = true,
					  .writable = i > 0,
					  .executable = i == 0,
					  .contents = MAPPING_SENT,
					  .resident = range_size(ranges[i])};
		g_array_append_val(image->mappings, mapping);
		image->rss += mapping.resident;
	}
	struct module *program =
		modules_add(image->modules, "/toy", range_at(CODE, 2 * TARGET_PAGE), NULL, 0);
	program->is_program = true;
	program->file = &toy->file;
	assert_true(image_lay_out(image, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
		memcpy(image_place_block(image, ranges[i], true, NULL),
		       place_of(toy, ranges[i].start), range_size(ranges[i]));
	image_seal(image);
	assert_true(analysis_run(analysis, NULL));
}
