#include "image/threads.h"

enum {
	THREAD_TABLE = 8 /* in a record: the pointer to its table of TLS blocks */
};

/* struct pthread, of either C library, starts with its own address. */
static bool is_record(const struct image *image, target_addr address)
{
	return address && image_word(image, address) == address;
}

/* musl's (pthread_impl.h) then has its table of TLS blocks, and links to two threads' records. */
static bool is_musl_record(const struct image *image, target_addr address)
{
	return is_record(image, image_word(image, address + 2 * TARGET_WORD)) &&
	       is_record(image, image_word(image, address + 3 * TARGET_WORD));
}

uint64_t threads_record_size(const struct image *image, target_addr record)
{
	enum {
		MUSL_RECORD_SIZE = 200,
		MUSL_KEYS_SIZE = 128 * TARGET_WORD, /* what pthread_setspecific() sets */
		MUSL_KEYS = 128,
	};
	if (!is_musl_record(image, record))
		return THREAD_RECORD_SIZE;
	/* The first thread has those among the library's variables, and the others right after. */
	uint64_t distance = image_word(image, record + MUSL_KEYS) - record;
	return distance < THREAD_RECORD_SIZE - MUSL_KEYS_SIZE ? distance + MUSL_KEYS_SIZE
							      : MUSL_RECORD_SIZE;
}

uint64_t threads_static_tls_size(const struct image *image)
{
	enum {
		ALIGNMENT = 64,
		LARGEST = 1 << 28
	};
	uint64_t size = 0;
	FOR_EACH_POINTER (const struct module, module, image->modules) {
		struct range block;
		if (module_segment(module, PT_TLS, &block))
			size += align_up(MIN(range_size(block), LARGEST), ALIGNMENT) + ALIGNMENT;
		else if (!module->file)
			size += TARGET_PAGE;
	}
	return size ?: TARGET_PAGE;
}

struct range threads_static_tls(const struct image *image, target_addr thread_pointer,
				uint64_t size)
{
	target_addr end = align_down(thread_pointer, TARGET_WORD);
	const struct mapping *mapping = image_find_mapping(image, end);
	if (!mapping || mapping->contents != MAPPING_SENT)
		return (struct range){0};
	/* musl keeps the first thread's among other data, after the table of its blocks. */
	if (is_musl_record(image, end))
		size = MIN(size,
			   end - align_down(image_word(image, end + THREAD_TABLE), TARGET_WORD));
	return (struct range){end - MIN(size, end - mapping->range.start), end};
}

target_addr threads_dynamic_tls(const struct image *image, target_addr thread_pointer,
				uint64_t index)
{
	/*
	 * glibc's dtv_t (generic/dl-dtv.h) has two words to an entry, and the length before the
	 * table. musl's has one, and the length in entry 0.
	 */
	bool is_musl = is_musl_record(image, thread_pointer);
	uint64_t entry_size = is_musl ? TARGET_WORD : 2 * TARGET_WORD;
	target_addr table = image_word(image, thread_pointer + THREAD_TABLE);
	if (index > image_word(image, is_musl ? table : table - entry_size))
		return 0;
	target_addr block = image_word(image, table + index * entry_size);
	return block < TARGET_ADDRESS_END ? block : 0;
}

static void add_dynamic_blocks(const struct image *image, struct range fixed, uint64_t size,
			       GArray *blocks)
{
	for (uint64_t i = 1; i <= image->modules->len; i++) {
		target_addr block =
			align_down(threads_dynamic_tls(image, fixed.end, i), TARGET_WORD);
		if (block && !range_has(fixed, block) && image_captured(image, block, TARGET_WORD))
			ranges_add(blocks, range_at(block, size));
	}
}

GArray *threads_module_tls(const struct image *image, const GArray *thread_pointers,
			   const struct module *module)
{
	GArray *blocks = ranges_create();
	uint64_t static_size = threads_static_tls_size(image);
	struct range segment = {0, TARGET_PAGE};
	module_segment(module, PT_TLS, &segment);
	for (guint i = 0; i < thread_pointers->len; i++) {
		struct range fixed = threads_static_tls(
			image, g_array_index(thread_pointers, target_addr, i), static_size);
		ranges_add(blocks, fixed);
		if (fixed.end && !module->is_program)
			add_dynamic_blocks(image, fixed, MIN(range_size(segment), static_size),
					   blocks);
	}
	ranges_normalise(blocks);
	return blocks;
}

/* The C library puts a page with no access below each stack that it makes. */
static bool is_guarded(const struct image *image, const struct mapping *mapping)
{
	const struct mapping *below = image_find_mapping(image, mapping->range.start - 1);
	return mapping->contents == MAPPING_SENT && !mapping->path[0] && below &&
	       !below->readable && !modules_find(image->modules, mapping->range.start);
}

/* Where the record itself says that its stack starts, guard included; or 0. */
static target_addr recorded_stack_start(const struct image *image, target_addr record)
{
	target_addr end = align_up(record + 1, TARGET_PAGE);
	/* In struct pthread, at a place that varies. musl has the stack's top for the third. */
	struct {
		target_addr start;
		uint64_t size, guard_size;
	} block;
	for (target_addr at = record; at + sizeof(block) <= end; at += TARGET_WORD)
		if (image_read(image, at, &block, sizeof(block)) && block.start < end &&
		    end - block.start == block.size && block.start % TARGET_PAGE == 0 &&
		    block.guard_size &&
		    (block.guard_size < block.size ||
		     range_has(range_at(block.start, block.size), block.guard_size)))
			return block.start;
	return 0;
}

/* From glibc 2.42 on a guard may be no mapping of its own, and neighbouring stacks share one. */
target_addr threads_stack_start(const struct image *image, const struct mapping *mapping,
				target_addr record)
{
	target_addr start = recorded_stack_start(image, record);
	return start || is_guarded(image, mapping) ? MAX(start, mapping->range.start) : 0;
}

/* Finds a record in the page before `end`. glibc's is aligned, and has its address once more. */
static target_addr find_record(const struct image *image, target_addr end)
{
	enum {
		ALIGNMENT = 64,
		SELF = 2 * TARGET_WORD
	};
	end = align_down(end, ALIGNMENT);
	const struct mapping *mapping = image_find_mapping(image, end - 1);
	if (!mapping || mapping->contents != MAPPING_SENT || mapping->path[0])
		return 0;
	for (target_addr at = end - MIN(TARGET_PAGE, end - mapping->range.start); at < end;
	     at += TARGET_WORD)
		if (load_u64(image_bytes(image, at)) == at &&
		    ((at % ALIGNMENT == 0 && image_word(image, at + SELF) == at) ||
		     (is_musl_record(image, at) && image_word(image, at + THREAD_TABLE) != at)))
			return at;
	return 0;
}

/*
 * Before Linux 6.7 a stack becomes one mapping with any anonymous memory right above it. Returns
 * the end of the stack that starts at this mapping's guard, or 0.
 */
static target_addr find_end_of_joined_stack(const struct image *image,
					    const struct mapping *mapping)
{
	enum {
		LARGEST_GUARD = 1 << 20,
		SEARCHED_PAGES = 4096,
	};
	if (!is_guarded(image, mapping))
		return 0;
	struct range guard = image_find_mapping(image, mapping->range.start - 1)->range;
	g_autoptr(GArray) touched = ranges_create();
	if (range_size(guard) <= LARGEST_GUARD)
		ranges_intersect(mapping->range, image->pages, touched);
	unsigned searched = 0;
	FOR_EACH_IN (const struct range, pages, touched)
		for (target_addr end = pages->start + TARGET_PAGE;
		     end <= pages->end && searched++ < SEARCHED_PAGES; end += TARGET_PAGE) {
			target_addr record = find_record(image, end);
			if (record && range_has(guard, recorded_stack_start(image, record)))
				return end;
		}
	return 0;
}

static void add_stacks_in(const struct image *image, const struct mapping *mapping, GArray *records)
{
	target_addr end = mapping->range.end;
	if (!find_record(image, end))
		end = find_end_of_joined_stack(image, mapping);
	while (end > mapping->range.start) {
		target_addr address = find_record(image, end);
		target_addr start = address ? threads_stack_start(image, mapping, address) : 0;
		if (!start)
			return;
		struct thread_record record = {.address = address, .stack = {start, end}};
		g_array_append_val(records, record);
		end = start;
	}
}

static bool has_record(const GArray *records, target_addr address)
{
	for (guint i = 0; i < records->len; i++)
		if (g_array_index(records, struct thread_record, i).address == address)
			return true;
	return false;
}

/*
 * The dynamic linker allocates the first thread's record, and right after it the table of that
 * thread's TLS blocks, to which it keeps a pointer (_dl_initial_dtv).
 */
static void add_first_thread(const struct image *image, const struct module *linker,
			     GArray *records)
{
	g_autoptr(GArray) data = ranges_create();
	ranges_intersect(linker->range, image->pages, data);
	for (guint i = 0; i < data->len; i++) {
		for (target_addr at = ranges_at(data, i).start; at < ranges_at(data, i).end;
		     at += TARGET_WORD) {
			struct thread_record record = {
				.address = find_record(image, load_u64(image_bytes(image, at)))};
			if (record.address && !has_record(records, record.address))
				g_array_append_val(records, record);
		}
	}
}

GArray *threads_find_records(const struct image *image)
{
	GArray *records = ARRAY_OF(struct thread_record);
	for (guint i = 0; i < image->mappings->len; i++)
		add_stacks_in(image, image_mapping(image, i), records);
	for (guint i = 0; i < image->modules->len; i++)
		if (g_str_has_prefix(module_name(modules_at(image->modules, i)), "ld-") &&
		    !g_str_has_prefix(module_name(modules_at(image->modules, i)), "ld-musl"))
			add_first_thread(image, modules_at(image->modules, i), records);

	g_autoptr(GHashTable) live = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (guint i = 0; i < image->threads->len; i++)
		g_hash_table_add(live,
				 (void *)&image_thread(image, i)->registers[CPU_THREAD_POINTER]);
	FOR_EACH_IN (struct thread_record, record, records)
		record->is_gone = !g_hash_table_contains(live, &record->address);
	return records;
}

GArray *threads_live_pointers(const struct image *image)
{
	GArray *pointers = ARRAY_OF(target_addr);
	for (guint i = 0; i < image->threads->len; i++)
		g_array_append_vals(pointers,
				    &image_thread(image, i)->registers[CPU_THREAD_POINTER], 1);
	return pointers;
}

GArray *threads_gone_pointers(const struct image *image)
{
	GArray *pointers = ARRAY_OF(target_addr);
	g_autoptr(GArray) records = threads_find_records(image);
	FOR_EACH_IN (const struct thread_record, record, records)
		if (record->is_gone)
			g_array_append_vals(pointers, &record->address, 1);
	return pointers;
}
