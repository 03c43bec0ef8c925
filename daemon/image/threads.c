#include "image/threads.h"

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

struct range threads_static_tls(const struct image *image, const struct thread *thread,
				uint64_t size)
{
	target_addr end = align_down(thread->registers[CPU_THREAD_POINTER], TARGET_WORD);
	const struct mapping *mapping = image_find_mapping(image, end);
	if (!mapping || mapping->contents != MAPPING_SENT)
		return (struct range){0};
	return (struct range){end - MIN(size, end - mapping->range.start), end};
}

target_addr threads_dynamic_tls(const struct image *image, target_addr thread_pointer,
				uint64_t index)
{
	/* glibc's tcbhead_t and dtv_t, in x86_64/nptl/tls.h and generic/dl-dtv.h. */
	enum {
		THREAD_TABLE = 8,
		TABLE_ENTRY_SIZE = 16,
		TABLE_LENGTH = -TABLE_ENTRY_SIZE,
	};
	target_addr table = image_word(image, thread_pointer + THREAD_TABLE);
	if (index > image_word(image, table + TABLE_LENGTH))
		return 0;
	target_addr block = image_word(image, table + index * TABLE_ENTRY_SIZE);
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

GArray *threads_module_tls(const struct image *image, const struct module *module)
{
	GArray *blocks = ranges_create();
	uint64_t static_size = threads_static_tls_size(image);
	struct range segment = {0, TARGET_PAGE};
	module_segment(module, PT_TLS, &segment);
	for (guint i = 0; i < image->threads->len; i++) {
		struct range fixed = threads_static_tls(image, image_thread(image, i), static_size);
		ranges_add(blocks, fixed);
		if (fixed.end && !module->is_program)
			add_dynamic_blocks(image, fixed, MIN(range_size(segment), static_size),
					   blocks);
	}
	ranges_normalise(blocks);
	return blocks;
}
