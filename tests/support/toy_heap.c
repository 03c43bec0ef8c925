#include "tests/support/toy_heap.h"

#include <string.h>

#include "heap/glibc/layout.h"

#define DATA UINT64_C(0x555500000000)
#define HEAP UINT64_C(0x555500100000)
#define LIBRARY UINT64_C(0x555400000000)

enum {
	ARENA_TOP = 96,
	ARENA = TOY_GLOBALS * TARGET_WORD,
	DATA_SIZE = ARENA + TARGET_PAGE,
};

struct toy_heap {
	uint8_t data[DATA_SIZE], library[TARGET_PAGE];
	bool has_library;
	size_t size, used, arena_top;
	uint8_t heap[];
};

struct toy_heap *toy_heap_create(size_t capacity)
{
	size_t size = align_up(capacity + CHUNK_MIN_SIZE, TARGET_PAGE);
	struct toy_heap *toy = testing_defer(g_free, g_malloc0(sizeof(*toy) + size));
	toy->size = size;
	toy->arena_top = ARENA_TOP;
	return toy;
}

void toy_heap_store(struct toy_heap *toy, target_addr address, uint64_t value)
{
	bool is_data = range_holds(range_at(DATA, DATA_SIZE), address, sizeof(value));
	assert_true(is_data || range_holds(range_at(HEAP, toy->size), address, sizeof(value)));
	memcpy(is_data ? toy->data + (address - DATA) : toy->heap + (address - HEAP), &value,
	       sizeof(value));
}

target_addr toy_heap_allocate(struct toy_heap *toy, size_t size)
{
	target_addr chunk = HEAP + toy->used;
	size = MAX(align_up(size + CHUNK_SIZE, CHUNK_ALIGNMENT), CHUNK_MIN_SIZE);
	toy->used += size;
	assert_true(toy->used + CHUNK_MIN_SIZE <= toy->size);
	toy_heap_store(toy, chunk + CHUNK_SIZE, size | CHUNK_PREVIOUS_IN_USE);
	return chunk + CHUNK_MEMORY;
}

target_addr toy_heap_global(size_t index)
{
	assert_true(index < TOY_GLOBALS);
	return DATA + index * TARGET_WORD;
}

void toy_heap_store_in_system(struct toy_heap *toy, size_t index, uint64_t value)
{
	memcpy(toy->library + index * TARGET_WORD, &value, sizeof(value));
	toy->has_library = true;
}

void toy_heap_set_arena_top(struct toy_heap *toy, size_t offset)
{
	toy->arena_top = offset;
}

static void write_arena(struct toy_heap *toy)
{
	target_addr top_field = DATA + ARENA + toy->arena_top,
		    last_bin = top_field + ARENA_LAST_BIN;
	toy_heap_store(toy, HEAP + toy->used + CHUNK_SIZE,
		       (toy->size - toy->used) | CHUNK_PREVIOUS_IN_USE);
	toy_heap_store(toy, top_field, HEAP + toy->used);
	toy_heap_store(toy, last_bin, last_bin - CHUNK_MEMORY);
	toy_heap_store(toy, last_bin + TARGET_WORD, last_bin - CHUNK_MEMORY);
	toy_heap_store(toy, top_field + ARENA_NEXT, DATA + ARENA);
	toy_heap_store(toy, top_field + ARENA_SYSTEM_MEMORY, toy->size);
}

static void add_mapping(struct image *image, struct range range, const char *path)
{
	struct mapping mapping = {.range = range,
				  .path = g_strdup(path),
				  .readable = true,
				  .writable = true,
				  .contents = MAPPING_SENT,
				  .resident = range_size(range)};
	g_array_append_val(image->mappings, mapping);
	image->rss += mapping.resident;
}

static void add_pages(struct image *image, struct range range, const uint8_t *bytes)
{
	g_autoptr(GError) error = NULL;
	uint8_t *place = image_place_block(image, range, true, &error);
	assert_no_error(error);
	memcpy(place, bytes, range_size(range));
}

static void fill_image(struct toy_heap *toy, struct image *image)
{
	struct range data = range_at(DATA, DATA_SIZE), heap = range_at(HEAP, toy->size);
	struct range library = range_at(LIBRARY, TARGET_PAGE);
	write_arena(toy);
	image_clear(image);
	image->method = "copy";
	if (toy->has_library) {
		add_mapping(image, library, "/libm.so");
		modules_add(image->modules, "/libm.so", library, NULL, 0);
	}
	add_mapping(image, data, "/toy");
	add_mapping(image, heap, "[heap]");
	modules_add(image->modules, "/toy", data, NULL, 0)->is_program = true;
	assert_true(image_lay_out(image, NULL));
	if (toy->has_library)
		add_pages(image, library, toy->library);
	add_pages(image, data, toy->data);
	add_pages(image, heap, toy->heap);
	image_seal(image);
}

struct analysis *toy_heap_analyse(struct toy_heap *toy, unsigned jobs)
{
	struct analysis *analysis = analysis_create(&(struct analysis_options){.jobs = jobs}, NULL);
	testing_defer((GDestroyNotify)analysis_destroy, analysis);
	fill_image(toy, analysis->image);
	assert_true(analysis_run(analysis, NULL));
	return analysis;
}
