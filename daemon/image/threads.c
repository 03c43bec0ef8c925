#include "image/threads.h"

uint64_t threads_static_tls_size(const struct image *image)
{
	enum {
		ALIGNMENT = 64,
		LARGEST = 1 << 28
	};
	uint64_t size = 0;
	for (guint i = 0; i < image->modules->len; i++) {
		const struct module *module = modules_at(image->modules, i);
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
