/*
 * The roots in goroutines' stacks, found as the collector finds them (runtime/mgcmark.go). The
 * compiler has a map of the live pointers for each call. A variable whose address is taken is a
 * "stack object" instead, and lives while a pointer leads to it. Where there is no map, as for a
 * function that a thread is in the middle of, each word counts.
 */
#include <string.h>

#include "heap/go/internal.h"

enum {
	STACK_MAP_BITS = 4, /* after the number of maps */
	STACK_MAP_END = 8,
};

struct bits {
	const uint8_t *at;
	uint32_t count;
};

/* What all frames share that return to one address. */
struct call {
	target_addr pc;
	struct go_function function;
	target_addr code; /* within the call */
	uint32_t size, argument_size;
	bool has_maps;
	bool interrupts; /* its caller had not made a call, so has no map either */
	struct bits locals, arguments;
	const uint8_t *objects;
	uint64_t object_count;
	GArray *variables;   /* struct go_variable; NULL until a root needs them */
	GHashTable *sources; /* struct source */
};

struct frame {
	struct call *call;
	target_addr sp;
	target_addr locals_end; /* below the return address and the saved frame pointer */
	target_addr base;       /* above them, where the arguments start */
};

/* One word of one call's frames, in the goroutines of one function. */
struct source {
	const char *goroutine;
	int64_t offset;
	enum go_standing standing;
	struct go_holder *holder;
	int64_t type_offset; /* of the interface's first word, or 0 */
};

struct stack_object {
	struct range range;
	struct frame frame;
	const uint8_t *record; /* NULL once it has been scanned */
};

struct scanning {
	struct go *go;
	const struct go_goroutine *goroutine;
	GHashTable *own[GO_STANDINGS]; /* for each goroutine's function, the holder of the rest */
	GArray *objects;               /* struct stack_object */
	GArray *inward;                /* target_addr: pointers into the stack, still to follow */
};

static bool read_map(const struct call *call, enum go_function_data which, struct bits *bits)
{
	const struct image *image = call->function.module->image;
	target_addr maps = go_function_data(&call->function, which);
	const uint8_t *head = maps ? image_view(image, maps, STACK_MAP_END) : NULL;
	if (!head)
		return false;
	int32_t index =
		call->code == call->function.entry
			? 0
			: go_function_value(&call->function, GO_STACK_MAP_INDEXES, call->code);
	bits->count = load_u32(head + STACK_MAP_BITS);
	uint64_t size = ((uint64_t)bits->count + 7) / 8;
	bits->at = image_view(image, maps + STACK_MAP_END + MAX(index, 0) * size, size);
	return !bits->count || (bits->at && (uint32_t)MAX(index, 0) < load_u32(head));
}

static void read_maps(struct call *call)
{
	const struct go_function *function = &call->function;
	int32_t argument_size = load_u32(function->record + FUNCTION_ARGUMENTS);
	call->argument_size = MAX(argument_size, 0);
	/* Reflection's stubs take any arguments, which lie in the caller's frame. */
	call->interrupts = argument_size < 0 ||
			   g_str_equal(function->name, "runtime.asyncPreempt") ||
			   g_str_has_prefix(function->name, "runtime.sigpanic") ||
			   g_str_has_prefix(function->name, "runtime.debugCall");
	call->has_maps =
		!call->interrupts &&
		(call->size <= TARGET_WORD || read_map(call, GO_LOCAL_MAPS, &call->locals)) &&
		(!argument_size || read_map(call, GO_ARGUMENT_MAPS, &call->arguments));
	const struct image *image = function->module->image;
	target_addr objects = go_function_data(function, GO_STACK_OBJECTS);
	uint64_t count = objects ? (uint32_t)image_word(image, objects) : 0;
	call->objects = image_view(image, objects + TARGET_WORD, count * STACK_OBJECT_END);
	call->object_count = call->objects ? count : 0;
}

static guint hash_source(const void *key)
{
	const struct source *source = key;
	return g_direct_hash(source->goroutine) * 31 + source->offset + source->standing;
}

static gboolean is_same_source(const void *left, const void *right)
{
	const struct source *a = left, *b = right;
	return a->goroutine == b->goroutine && a->offset == b->offset && a->standing == b->standing;
}

static void destroy_call(void *data)
{
	struct call *call = data;
	g_clear_pointer(&call->variables, g_array_unref);
	g_hash_table_unref(call->sources);
	g_free(call);
}

/* `is_exact` is for the address of an instruction that is yet to run, and not of a return. */
static struct call *call_at(struct go *go, target_addr pc, bool is_exact)
{
	go->calls = go->calls ?: g_hash_table_new_full(NULL, NULL, NULL, destroy_call);
	gpointer key = GSIZE_TO_POINTER(pc << 1 | is_exact);
	struct call *call = g_hash_table_lookup(go->calls, key);
	struct go_function function;
	if (call || !go_module_function(go->modules, pc, &function))
		return call;
	int32_t size = go_function_frame_size(&function, pc);
	if (size < 0 || size % TARGET_WORD)
		return NULL;
	call = g_new(struct call, 1);
	*call = (struct call){
		.pc = pc,
		.function = function,
		.code = pc - (!is_exact && pc != function.entry),
		.size = size,
		.sources = g_hash_table_new_full(hash_source, is_same_source, g_free, NULL)};
	read_maps(call);
	g_hash_table_insert(go->calls, key, call);
	return call;
}

static bool enter_frame(struct go *go, const struct go_goroutine *goroutine, target_addr sp,
			target_addr pc, bool is_exact, struct frame *frame)
{
	struct call *call = call_at(go, pc, is_exact);
	if (!call || !range_holds(goroutine->stack, sp, (uint64_t)call->size + TARGET_WORD))
		return false;
	target_addr top = sp + call->size;
	*frame = (struct frame){call, sp, top - (call->size ? TARGET_WORD : 0), top + TARGET_WORD};
	return true;
}

static bool first_frame(struct go *go, const struct go_goroutine *goroutine, struct frame *frame)
{
	return enter_frame(go, goroutine, goroutine->sp, goroutine->pc, goroutine->registers,
			   frame);
}

static bool next_frame(struct go *go, const struct go_goroutine *goroutine, struct frame *frame)
{
	return !(frame->call->function.flags & FUNCTION_IS_OUTERMOST) &&
	       enter_frame(go, goroutine, frame->base, go_word(go, frame->base - TARGET_WORD),
			   g_str_equal(frame->call->function.name, "runtime.asyncPreempt"), frame);
}

void go_stacks_visit_calls(struct go *go, const struct go_goroutine *goroutine,
			   bool (*visit)(void *, const struct go_function *, target_addr),
			   void *context)
{
	struct frame frame;
	for (bool more = first_frame(go, goroutine, &frame);
	     more && visit(context, &frame.call->function, frame.call->code);)
		more = next_frame(go, goroutine, &frame);
}

/* For what the goroutine holds outside of any frame that is known. */
static struct go_holder *holder_in(struct scanning *scanning, GHashTable *holders,
				   enum go_standing standing)
{
	const char *function = scanning->goroutine->function;
	struct go_holder *holder = g_hash_table_lookup(holders, function);
	if (!holder) {
		holder = go_roots_add_holder(scanning->go, standing, "goroutine %s", function);
		g_hash_table_insert(holders, (char *)function, holder);
	}
	return holder;
}

static struct go_holder *own_holder(struct scanning *scanning, enum go_standing standing)
{
	return holder_in(scanning, scanning->own[standing], standing);
}

static const struct go_variable *variable_at(const GArray *variables, int64_t offset)
{
	FOR_EACH_IN (const struct go_variable, variable, variables)
		if (range_has(variable->range, GO_FRAME_BASE + offset))
			return variable;
	return NULL;
}

/* The compiler may keep the two words of an interface apart. */
static int64_t find_type_word(const GArray *variables, const struct go_variable *of,
			      uint64_t offset)
{
	FOR_EACH_IN (const struct go_variable, piece, variables)
		if (piece->name == of->name && piece->type == of->type &&
		    offset - piece->offset < range_size(piece->range))
			return piece->range.start + (offset - piece->offset) - GO_FRAME_BASE;
	return 0;
}

static void name_source(struct go *go, struct call *call, struct source *source)
{
	if (!call->variables) {
		call->variables = ARRAY_OF(struct go_variable);
		go_variables_local(go, &call->function, call->code, call->variables);
		/* Where a variable is in both a register and the frame, DWARF gives the register.
		 */
		if (call->code != call->pc)
			go_variables_local(go, &call->function, call->pc, call->variables);
	}
	g_autoptr(GString) name = g_string_new(NULL);
	g_string_printf(name, "goroutine %s", source->goroutine);
	size_t own_length = name->len;
	g_string_append(name, ": ");
	/* The function that a go statement named may have been inlined into its wrapper. */
	if (!g_str_equal(call->function.name, source->goroutine) &&
	    !go_function_data(&call->function, GO_WRAPPED_FUNCTION))
		g_string_append_printf(name, "%s(): ", call->function.name);
	const struct go_variable *variable = variable_at(call->variables, source->offset);
	const struct go_slot *slot = NULL;
	if (variable) {
		/* A variable that has moved to the heap is known by its address, as "&x". */
		g_string_append(name, variable->name + (variable->name[0] == '&'));
		uint64_t offset =
			variable->offset + (GO_FRAME_BASE + source->offset - variable->range.start);
		slot = go_type_slot_at(variable->type, offset, name);
		if (slot && slot->type->kind == GO_INTERFACE)
			source->type_offset =
				find_type_word(call->variables, variable, offset - TARGET_WORD);
	} else {
		g_string_append(name, "stack");
	}
	/* The runtime's frames hold what the goroutine waits for, under names that say little. */
	if (g_str_has_prefix(call->function.name, "runtime."))
		g_string_truncate(name, own_length);
	source->holder = go_roots_add_holder(go, source->standing, "%s", name->str);
	source->holder->slot = slot;
	source->holder->code = call->code;
	/* The word before an argument may be left over, if it belongs to one that was not saved. */
	source->holder->is_unsure = source->offset >= 0 && !source->type_offset &&
				    (!slot || slot->type->kind == GO_INTERFACE);
}

/* Returns whether it leads into a span of objects. */
static bool sort_out(struct scanning *scanning, uint64_t value)
{
	struct go_object object;
	if (range_has(scanning->goroutine->stack, value))
		g_array_append_val(scanning->inward, value);
	return go_object_at(scanning->go, value, &object);
}

/* `before` is the word before it, where that is part of the same variable. */
static void add_word(struct scanning *scanning, const struct frame *frame, target_addr address,
		     enum go_standing standing, uint64_t before)
{
	struct go *go = scanning->go;
	struct range stack = scanning->goroutine->stack;
	if (!range_has(stack, address) || !sort_out(scanning, go_word(go, address)))
		return;
	struct source wanted = {scanning->goroutine->function, address - frame->base, standing,
				NULL, 0};
	struct source *source = g_hash_table_lookup(frame->call->sources, &wanted);
	if (!source) {
		source = g_memdup2(&wanted, sizeof(wanted));
		name_source(go, frame->call, source);
		g_hash_table_add(frame->call->sources, source);
	}
	if (source->type_offset &&
	    range_holds(stack, frame->base + source->type_offset, TARGET_WORD))
		before = go_word(go, frame->base + source->type_offset);
	go_roots_add(source->holder, go_word(go, address), before);
}

static bool has_bit(struct bits bits, uint32_t index)
{
	return bits.at[index / 8] >> index % 8 & 1;
}

/* What may be an interface's first word, which the collector does not count as a pointer. */
static uint64_t word_before(const struct scanning *scanning, target_addr address, struct bits bits,
			    uint32_t index)
{
	target_addr before = address - TARGET_WORD;
	return index && !has_bit(bits, index - 1) && range_has(scanning->goroutine->stack, before)
		       ? go_word(scanning->go, before)
		       : 0;
}

/* The words of an argument stay together, unlike those of a local. */
static void scan_mapped(struct scanning *scanning, const struct frame *frame, target_addr start,
			struct bits bits)
{
	for (uint32_t i = 0; i < bits.count; i++) {
		target_addr at = start + (uint64_t)i * TARGET_WORD;
		if (has_bit(bits, i))
			add_word(scanning, frame, at, GO_LOCAL,
				 at > frame->base ? word_before(scanning, at, bits, i) : 0);
	}
}

static void list_objects(struct scanning *scanning, const struct frame *frame)
{
	for (uint64_t i = 0; i < frame->call->object_count; i++) {
		const uint8_t *record = frame->call->objects + i * STACK_OBJECT_END;
		int32_t offset = load_u32(record + STACK_OBJECT_OFFSET);
		struct range range =
			range_at((offset < 0 ? frame->locals_end : frame->base) + offset,
				 load_u32(record + STACK_OBJECT_SIZE));
		struct stack_object object = {range, *frame, record};
		if (range.start % TARGET_WORD == 0 &&
		    range_holds((struct range){frame->sp, scanning->goroutine->stack.end},
				range.start, range_size(range)))
			g_array_append_val(scanning->objects, object);
	}
}

static void scan_frame(struct scanning *scanning, const struct frame *frame, bool uses_maps)
{
	const struct call *call = frame->call;
	if (uses_maps) {
		scan_mapped(scanning, frame,
			    frame->locals_end - (uint64_t)call->locals.count * TARGET_WORD,
			    call->locals);
		scan_mapped(scanning, frame, frame->base, call->arguments);
		list_objects(scanning, frame);
		return;
	}
	target_addr end = MIN(frame->base + call->argument_size, scanning->goroutine->stack.end);
	for (target_addr at = frame->sp; at < end; at += TARGET_WORD)
		if (at < frame->locals_end || at >= frame->base)
			add_word(scanning, frame, at, GO_UNMAPPED, 0);
}

static void scan_object(struct scanning *scanning, struct stack_object *object,
			enum go_standing standing)
{
	const uint8_t *record = g_steal_pointer(&object->record);
	if (!record)
		return;
	const struct go_module *module = object->frame.call->function.module;
	/* Before 1.24 a huge one has a negative number here, and a program in place of a mask. */
	int32_t pointer_bytes = load_u32(record + STACK_OBJECT_POINTER_BYTES);
	struct bits bits = {NULL,
			    MIN((uint32_t)pointer_bytes, range_size(object->range)) / TARGET_WORD};
	if (pointer_bytes > 0)
		bits.at = image_view(module->image,
				     module->rodata + load_u32(record + STACK_OBJECT_MASK),
				     (bits.count + 7) / 8);
	for (uint32_t i = 0; i < bits.count; i++) {
		target_addr at = object->range.start + (uint64_t)i * TARGET_WORD;
		if (!bits.at)
			add_word(scanning, &object->frame, at, GO_UNMAPPED, 0);
		else if (has_bit(bits, i))
			add_word(scanning, &object->frame, at, standing,
				 word_before(scanning, at, bits, i));
	}
}

static void scan_objects(struct scanning *scanning)
{
	GArray *inward = scanning->inward;
	g_array_sort(scanning->objects, ranges_compare);
	while (inward->len) {
		target_addr pointer = g_array_index(inward, target_addr, inward->len - 1);
		g_array_set_size(inward, inward->len - 1);
		struct stack_object *object = ranges_find_element(scanning->objects, pointer);
		if (object)
			scan_object(scanning, object, GO_LOCAL);
	}
	/* While a stack is being moved, pointers still lead to the old one. */
	if (!scanning->goroutine->is_at_rest && !scanning->goroutine->registers)
		FOR_EACH_IN (struct stack_object, object, scanning->objects)
			scan_object(scanning, object, GO_UNMAPPED);
}

static void add_own(struct scanning *scanning, enum go_standing standing, uint64_t value)
{
	if (sort_out(scanning, value))
		go_roots_add(own_holder(scanning, standing), value, 0);
}

/* Returns where the frames that could be read end, or 0 if all could. */
static target_addr scan_frames(struct scanning *scanning)
{
	struct go *go = scanning->go;
	const struct go_goroutine *goroutine = scanning->goroutine;
	target_addr reached = goroutine->sp ?: goroutine->stack.start;
	bool is_at_call = goroutine->is_at_rest;
	struct frame frame;
	for (bool more = first_frame(go, goroutine, &frame); more;
	     more = next_frame(go, goroutine, &frame)) {
		const struct go_function *function = &frame.call->function;
		if (function->flags & FUNCTION_IS_OUTERMOST)
			return 0;
		scan_frame(scanning, &frame, is_at_call && frame.call->has_maps);
		reached = frame.base;
		/* Some calls into the runtime, such as a write barrier's, have no map. */
		bool is_runtime = function->flags & FUNCTION_IS_ASSEMBLY ||
				  g_str_has_prefix(function->name, "runtime.");
		is_at_call = !frame.call->interrupts && (is_at_call || !is_runtime);
	}
	return reached;
}

static void scan_goroutine(struct scanning *scanning)
{
	struct go *go = scanning->go;
	const struct go_goroutine *goroutine = scanning->goroutine;
	const typeof(go->structs.goroutine) *members = &go->structs.goroutine;
	g_array_set_size(scanning->objects, 0);
	go_roots_add(own_holder(scanning, GO_LOCAL), goroutine->stack.start, 0);

	target_addr rest = scan_frames(scanning);
	for (; rest && rest < goroutine->stack.end; rest += TARGET_WORD)
		add_own(scanning, GO_UNMAPPED, go_word(go, rest));
	for (unsigned i = 0; goroutine->registers && i < GO_REGISTER_WORDS; i++)
		add_own(scanning, GO_UNMAPPED, goroutine->registers[i]);
	sort_out(scanning, go_load(goroutine->record, members->context));
	sort_out(scanning, go_load(goroutine->record, members->panic));
	/* The list of deferred calls leads through the stack and the heap alike. */
	target_addr defer = go_load(goroutine->record, members->defer), slow = defer;
	const uint8_t *record;
	for (uint64_t count = 1; (record = GO_RECORD(go, defer, defer)); count++) {
		add_own(scanning, GO_LOCAL, defer);
		add_own(scanning, GO_LOCAL, go_load(record, go->structs.defer.function));
		defer = go_load(record, go->structs.defer.next);
		if (defer == slow)
			break;
		if (!(count & (count - 1)))
			slow = defer;
	}
	scan_objects(scanning);
}

void go_stacks_find_roots(struct go *go)
{
	g_autoptr(GArray) objects = ARRAY_OF(struct stack_object);
	g_autoptr(GArray) inward = ARRAY_OF(target_addr);
	g_autoptr(GHashTable) local = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) unmapped = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) records = g_hash_table_new(NULL, NULL);
	struct scanning scanning = {.go = go,
				    .own = {[GO_LOCAL] = local, [GO_UNMAPPED] = unmapped},
				    .objects = objects,
				    .inward = inward};
	struct go_type *to_record = go_types_complete(
		go->types, go_types_make(go->types, "", GO_POINTER, go->structs.goroutine.type));
	FOR_EACH_IN (const struct go_goroutine, goroutine, go->goroutines) {
		if (goroutine->is_system)
			continue;
		scanning.goroutine = goroutine;
		struct go_holder *holder = holder_in(&scanning, records, GO_LOCAL);
		holder->slot = to_record->slots;
		go_roots_add(holder, goroutine->address, 0);
		scan_goroutine(&scanning);
	}
}
