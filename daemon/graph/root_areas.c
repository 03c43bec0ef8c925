#include "graph/root_areas.h"

#include <string.h>

#include "image/threads.h"

struct dividing {
	GArray *areas, *stacks;
	const struct image *image;
	GArray *given; /* ranges that hold no roots, or are in an area already */
	GArray *fresh; /* those that have joined them since they were put in order */
};

static void add_area(struct dividing *dividing, struct root_area area)
{
	g_autoptr(GArray) captured = ranges_create();
	g_autoptr(GArray) parts = ranges_create();
	if (area.range.start < area.range.end)
		ranges_intersect(area.range, dividing->image->mirrored, captured);
	for (guint i = 0; i < captured->len; i++)
		ranges_subtract(ranges_at(captured, i), dividing->given, parts);
	for (guint i = 0; i < parts->len; i++) {
		area.range = ranges_at(parts, i);
		g_array_append_val(dividing->areas, area);
		ranges_add(dividing->fresh, area.range);
	}
}

/* Moves `fresh` into `given`, so that later areas leave those ranges out. */
static void settle(struct dividing *dividing)
{
	g_array_append_vals(dividing->given, dividing->fresh->data, dividing->fresh->len);
	g_array_set_size(dividing->fresh, 0);
	ranges_normalise(dividing->given);
}

/*
 * The thread's own stack, if it is running on that. A coroutine's may lie anywhere, with live data
 * below it, so there nothing is taken for dead.
 */
static struct range find_stack(const struct image *image, const struct thread *thread)
{
	target_addr pointer = thread->registers[CPU_STACK_POINTER];
	target_addr record = thread->registers[CPU_THREAD_POINTER];
	const struct mapping *mapping = image_find_mapping(image, pointer);
	if (mapping && g_str_equal(mapping->path, "[stack]"))
		return mapping->range;
	if (!mapping || record < pointer || record >= mapping->range.end)
		return (struct range){0};
	target_addr start = threads_stack_start(image, mapping, record);
	if (pointer < start)
		return (struct range){0};
	start = start ?: align_down(pointer - CPU_RED_ZONE, TARGET_WORD);
	return range_common((struct range){start, align_up(record + 1, TARGET_PAGE)},
			    mapping->range);
}

/* Whether this is the return address that makecontext() puts at the top of a coroutine's stack. */
static bool ends_coroutine(const struct image *image, target_addr address)
{
	/* glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
	static const uint8_t start[] = {0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff};
	const struct mapping *mapping = image_find_mapping(image, address);
	const uint8_t *code =
		mapping && mapping->executable ? image_view(image, address, sizeof(start)) : NULL;
	return code && memcmp(code, start, sizeof(start)) == 0;
}

/* Whether a signal's context lies at `slot`, whose alternate stack holds both it and `pointer`. */
static bool is_on_signal_stack(const struct image *image, target_addr slot, target_addr pointer)
{
	/* The kernel's uc_flags, less UC_FP_XSTATE, which depends on the processor. */
	enum {
		HAS_XSTATE = 1,
		CONTEXT_FLAGS = 6
	};
	struct {
		uint64_t flags, link, stack_start, stack_flags, stack_size;
	} context;
	return (load_u64(image_bytes(image, slot)) & ~(uint64_t)HAS_XSTATE) == CONTEXT_FLAGS &&
	       image_read(image, slot, &context, sizeof(context)) && !context.link &&
	       context.stack_start <= pointer && slot - context.stack_start < context.stack_size;
}

/*
 * A coroutine's or a signal handler's stack may be a local array. While the thread runs on that,
 * the frames that it has left for now lie below its stack pointer.
 */
static bool may_run_on_inner_stack(const struct image *image, struct range stack,
				   target_addr pointer)
{
	g_autoptr(GArray) touched = ranges_create();
	if (range_has(stack, pointer))
		ranges_intersect((struct range){align_down(pointer, TARGET_WORD), stack.end},
				 image->pages, touched);
	FOR_EACH_IN (const struct range, range, touched)
		for (target_addr at = range->start; at + TARGET_WORD <= range->end;
		     at += TARGET_WORD)
			if (is_on_signal_stack(image, at, pointer) ||
			    ends_coroutine(image, load_u64(image_bytes(image, at))))
				return true;
	return false;
}

static void add_tls(struct dividing *dividing, const struct thread *thread, uint64_t tls_size)
{
	struct range tls = threads_static_tls(dividing->image,
					      thread->registers[CPU_THREAD_POINTER], tls_size);
	if (!tls.end)
		return;
	target_addr pointer = align_down(thread->registers[CPU_STACK_POINTER], TARGET_WORD);
	if (range_has(tls, pointer))
		tls.start = pointer;
	tls.end = MIN(tls.end + threads_record_size(dividing->image, tls.end),
		      image_find_mapping(dividing->image, tls.end)->range.end);
	add_area(dividing, (struct root_area){.kind = ROOT_TLS, .range = tls, .thread = thread});
	ranges_add(dividing->stacks, tls);
}

static void add_stacks(struct dividing *dividing)
{
	const struct image *image = dividing->image;
	FOR_EACH_IN (const struct thread, thread, image->threads) {
		struct range stack = find_stack(image, thread), live = stack;
		target_addr pointer = thread->registers[CPU_STACK_POINTER];
		if (!may_run_on_inner_stack(image, stack, pointer))
			live.start =
				MAX(stack.start, align_down(pointer - CPU_RED_ZONE, TARGET_WORD));
		/* In a mapping that threads share, each stack ends at its thread's record. */
		if (!thread->is_stub)
			add_area(dividing, (struct root_area){.kind = ROOT_STACK,
							      .range = live,
							      .thread = thread});
		ranges_add(dividing->stacks, stack);
		ranges_add(dividing->fresh, stack);
	}
}

/* Of the stacks whose threads are gone, only the records still hold anything. */
static void add_spare_stacks(struct dividing *dividing)
{
	g_autoptr(GArray) records = threads_find_records(dividing->image);
	FOR_EACH_IN (const struct thread_record, record, records) {
		ranges_add(dividing->stacks, record->stack);
		if (record->is_gone && range_size(record->stack))
			ranges_add(dividing->fresh,
				   (struct range){record->stack.start, record->address});
	}
}

void root_areas_find(const struct heap *heap, GArray *areas, GArray *stacks)
{
	const struct image *image = heap->image;
	g_autoptr(GArray) given = g_array_copy(heap->rootless);
	g_autoptr(GArray) fresh = ranges_create();
	struct dividing dividing = {areas, stacks, image, given, fresh};

	uint64_t tls_size = threads_static_tls_size(image);
	for (guint i = 0; i < image->threads->len; i++)
		add_tls(&dividing, image_thread(image, i), tls_size);
	settle(&dividing);
	add_stacks(&dividing);
	add_spare_stacks(&dividing);
	settle(&dividing);
	FOR_EACH_POINTER (const struct module, module, image->modules)
		add_area(&dividing, (struct root_area){.kind = ROOT_GLOBAL,
						       .range = module->range,
						       .module = module,
						       .is_of_system = module_is_system(module)});
	settle(&dividing);
	add_area(&dividing,
		 (struct root_area){.kind = ROOT_UNCLAIMED, .range = {0, TARGET_ADDRESS_END}});
	ranges_normalise(stacks);
}
