#include "names/variables.h"

#include <string.h>

#include "image/symbols.h"
#include "names/follow.h"
#include "types/thread_locals.h"
#include "types/unwind.h"

enum {
	MAX_SCATTERED_SIZE = 4096, /* of a variable that lies in pieces */
	MAX_BORROWED = 1024,       /* followed from one variable */
};

/* One piece of a variable. */
struct variable {
	struct range range; /* empty if the piece is in a register */
	uint64_t offset;
	const struct declaration *declaration;
	const struct thread *thread;
	const uint8_t *bytes; /* of the whole */
};

struct frame_span {
	struct range range;
	target_addr code;
};

struct variables {
	struct typing *typing;
	const struct image *image;
	GArray *in_memory, *in_registers; /* struct variable */
	GArray *frames;                   /* struct frame_span */
	GPtrArray *copies;
	GArray *borrowed;
	GHashTable *followed; /* addresses on stacks, each with its shape */
};

struct variables *variables_create(struct typing *typing)
{
	struct variables *variables = g_new(struct variables, 1);
	*variables = (struct variables){
		.typing = typing,
		.image = typing->graph->heap->image,
		.in_memory = ARRAY_OF(struct variable),
		.in_registers = ARRAY_OF(struct variable),
		.frames = ARRAY_OF(struct frame_span),
		.copies = g_ptr_array_new_with_free_func(g_free),
		.borrowed = ARRAY_OF(struct borrowed),
		.followed = g_hash_table_new(NULL, NULL),
	};
	return variables;
}

void variables_destroy(struct variables *variables)
{
	g_array_unref(variables->in_memory);
	g_array_unref(variables->in_registers);
	g_array_unref(variables->frames);
	g_ptr_array_unref(variables->copies);
	g_array_unref(variables->borrowed);
	g_hash_table_destroy(variables->followed);
	g_free(variables);
}

static struct node node_over(const struct variables *variables, const uint8_t *bytes, uint64_t size)
{
	return (struct node){.instance = {variables->image, .bytes = bytes, .size = size},
			     .local = &variables->typing->per_worker[0],
			     .heap = variables->typing->graph->heap,
			     .id = NO_OBJECT,
			     .words = EDGE_WORDS_OTHER,
			     .ceiling = BY_LOOSE_POINTER,
			     .borrowed = variables->borrowed};
}

/*
 * Follows the pointers that lead to structs on a stack. In optimised code, such a pointer is often
 * all that the debug information has of the struct.
 */
static void follow_borrowed(struct variables *variables)
{
	struct typing *typing = variables->typing;
	for (guint i = 0; i < MIN(variables->borrowed->len, MAX_BORROWED); i++) {
		struct borrowed borrowed = g_array_index(variables->borrowed, struct borrowed, i);
		if (!ranges_have(typing->graph->roots.stacks, borrowed.address) ||
		    g_hash_table_lookup(variables->followed, (void *)borrowed.address) ==
			    borrowed.shape)
			continue;
		g_hash_table_insert(variables->followed, (void *)borrowed.address,
				    (void *)borrowed.shape);
		const struct layout *layout = layout_of(typing->catalog, 0, borrowed.shape);
		struct node node = node_over(
			variables, image_view(variables->image, borrowed.address, layout->size),
			layout->size);
		if (node.instance.bytes)
			follow_slots(&node, layout->slots, 0);
	}
	g_array_set_size(variables->borrowed, 0);
}

static const uint8_t *assemble(struct variables *variables, const struct piece *pieces,
			       unsigned count, uint64_t size)
{
	if (count == 1 && pieces[0].address && pieces[0].size == size)
		return image_view(variables->image, pieces[0].address, size);
	if (!count || size > MAX_SCATTERED_SIZE)
		return NULL;
	uint8_t *bytes = g_malloc0(size);
	g_ptr_array_add(variables->copies, bytes);
	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		const void *from = piece->address
					   ? (const void *)image_view(variables->image,
								      piece->address, piece->size)
					   : &piece->value;
		if (from)
			memcpy(bytes + piece->offset, from, piece->size);
	}
	return bytes;
}

static void add_pieces(struct variables *variables, const struct declaration *declaration,
		       const struct thread *thread, const struct piece *pieces, unsigned count)
{
	const struct layout *layout = declaration->layout;
	const uint8_t *bytes = assemble(variables, pieces, count, layout->size);
	if (!bytes)
		return;
	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		struct variable added = {range_at(piece->address, piece->address ? piece->size : 0),
					 piece->offset, declaration, thread, bytes};
		g_array_append_val(piece->address ? variables->in_memory : variables->in_registers,
				   added);
	}
	struct node node = node_over(variables, bytes, layout->size);
	node.instance.address = pieces[0].size == layout->size ? pieces[0].address : 0;
	node.ceiling = declaration->function ? BY_LOOSE_POINTER : BY_POINTER;
	follow_slots(&node, layout->slots, 0);
	follow_borrowed(variables);
}

static void add_variable(struct variables *variables, const struct declaration *declaration,
			 const struct thread *thread, const struct call_frame *frame)
{
	struct piece pieces[LOCATION_MAX_PIECES];
	unsigned count = location_evaluate(frame, declarations_location(declaration),
					   declaration->layout->size, pieces);
	add_pieces(variables, declaration, thread, pieces, count);
}

static const struct declaration *global_at(struct catalog *catalog, target_addr address,
					   target_addr *start)
{
	struct catalog_module *module = catalog_module_at(catalog, address);
	if (!module)
		return NULL;
	const GArray *all = catalog_index(catalog, module)->variables;
	size_t count = dwarf_index_search(all, address - module->bias);
	if (!count)
		return NULL;
	const struct placed_entry *last = &g_array_index(all, struct placed_entry, count - 1);
	const struct declaration *declaration = declarations_static(catalog, module, last);
	*start = last->address + module->bias;
	return declaration && address - *start < declaration->layout->size ? declaration : NULL;
}

/* A library's variable that the program uses lives in the program, by a copy relocation. */
static void add_copied(struct variables *variables, const struct module *program, target_addr slot,
		       GHashTable *added)
{
	struct catalog *catalog = variables->typing->catalog;
	struct symbol copy, original;
	if (!symbols_find_at(program, slot, &copy))
		return;
	FOR_EACH_POINTER (const struct catalog_module, known, catalog->modules) {
		const struct module *library =
			modules_find(variables->image->modules, known->range.start);
		target_addr start;
		if (library == program || !symbols_find(library, copy.name, &original))
			continue;
		const struct declaration *declaration =
			global_at(catalog, original.range.start, &start);
		if (declaration && declaration->layout->size == range_size(copy.range) &&
		    g_hash_table_add(added, (void *)declaration))
			add_pieces(
				variables, declaration, NULL,
				&(struct piece){0, declaration->layout->size, copy.range.start, 0},
				1);
	}
}

struct globals {
	GHashTable *added;
	struct range done;
};

/* The one that has that place. */
static void add_global(struct variables *variables, struct globals *globals,
		       const struct module *module, target_addr slot)
{
	struct range *done = &globals->done;
	if (!module || range_has(*done, slot))
		return;
	const struct declaration *declaration =
		global_at(variables->typing->catalog, slot, &done->start);
	bool is_whole = declaration && declaration->operation_count == 1;
	done->end = done->start + (is_whole ? declaration->layout->size : 0);
	if (declaration && g_hash_table_add(globals->added, (void *)declaration))
		add_variable(variables, declaration, NULL,
			     &(struct call_frame){variables->image, .bias = module->bias});
	else if (!declaration && module->is_program)
		add_copied(variables, module, slot, globals->added);
}

/* A global that points only into the program's own mappings is no root, and may lead to items. */
static void add_globals_of_mappings(struct variables *variables, struct globals *globals,
				    const struct root_area *area)
{
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(area->range, variables->image->pages, touched);
	FOR_EACH_IN (const struct range, range, touched)
		for (target_addr slot = align_up(range->start, TARGET_WORD);
		     slot + TARGET_WORD <= range->end; slot += TARGET_WORD)
			if (ranges_have(variables->typing->mappings,
					load_u64(image_bytes(variables->image, slot))))
				add_global(variables, globals, area->module, slot);
}

/* Only those that point to something are looked at, since a large program has very many. */
static void add_globals(struct variables *variables)
{
	const struct typing *typing = variables->typing;
	const struct roots *roots = &typing->graph->roots;
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	struct globals globals = {added, {0}};
	for (const struct root *root = roots->at; root < roots->at + roots->count; root++)
		add_global(variables, &globals, roots_area(roots, root)->module, root->slot);
	FOR_EACH_IN (const struct root_area, area, roots->areas)
		if (typing->mappings->len && area->module &&
		    catalog_module_at(typing->catalog, area->range.start))
			add_globals_of_mappings(variables, &globals, area);
}

static void add_thread_locals(struct variables *variables, struct catalog_module *known)
{
	const struct image *image = variables->image;
	struct catalog *catalog = variables->typing->catalog;
	const struct module *module = modules_find(image->modules, known->range.start);
	struct range segment;
	if (!module_segment(module, PT_TLS, &segment))
		return;
	struct tls_route route = thread_locals_route(image, module);
	const GArray *all = catalog_index(catalog, known)->thread_locals;
	for (guint i = 0; i < all->len; i++) {
		const struct placed_entry *entry = &g_array_index(all, struct placed_entry, i);
		if (i && entry[-1].address == entry->address)
			continue;
		const struct declaration *declaration = declarations_static(catalog, known, entry);
		for (guint k = 0; declaration && k < image->threads->len; k++) {
			const struct thread *thread = image_thread(image, k);
			struct call_frame frame = {
				image, .bias = module->bias,
				.tls_block = thread_locals_block(image, thread, route)};
			/* In split DWARF, gcc gives the address in the file, and not the offset. */
			if (frame.tls_block && entry->address >= range_size(segment))
				frame.tls_block -= segment.start - module->bias;
			if (!thread->is_stub)
				add_variable(variables, declaration, thread, &frame);
		}
	}
}

void variables_claim_static(struct variables *variables)
{
	const GPtrArray *modules = variables->typing->catalog->modules;
	if (modules->len)
		add_globals(variables);
	for (guint i = 0; i < modules->len; i++)
		add_thread_locals(variables, modules->pdata[i]);
}

static void add_frame(struct variables *variables, const struct thread *thread,
		      struct call_frame *frame)
{
	struct frame_span span = {{frame->registers[LOCATION_STACK_POINTER], frame->cfa},
				  frame->code};
	if (span.range.start < span.range.end)
		g_array_append_val(variables->frames, span);
	const struct scope_declarations *scope =
		declarations_at(variables->typing->catalog, frame->code);
	if (!scope)
		return;
	if (!location_number(frame, declarations_location(&scope->frame_base), &frame->base))
		frame->base = 0;
	for (size_t i = 0; i < scope->count; i++)
		add_variable(variables, &scope->at[i], thread, frame);
}

void variables_claim_local(struct variables *variables)
{
	const struct image *image = variables->image;
	struct unwinder *unwinder = unwind_create(image);
	g_autoptr(GArray) frames = ARRAY_OF(struct call_frame);
	FOR_EACH_IN (const struct thread, thread, image->threads) {
		g_array_set_size(frames, 0);
		if (!thread->is_stub)
			unwind_thread(unwinder, thread, frames);
		/* Outermost first: a caller's name for a value says more than a callee's. */
		for (guint k = frames->len; k-- > 0;)
			add_frame(variables, thread, &g_array_index(frames, struct call_frame, k));
	}
	unwind_destroy(unwinder);
	g_array_sort(variables->in_memory, ranges_compare);
	g_array_sort(variables->frames, ranges_compare);
}

/* For arrays of structs that begin with a range. */
static size_t count_started(GArray *sorted, target_addr address)
{
	size_t stride = g_array_get_element_size(sorted);
	return COUNT_LEADING(i, sorted->len,
			     ((const struct range *)(sorted->data + i * stride))->start <= address);
}

static bool describe(const struct variables *variables, const struct variable *variable,
		     uint64_t offset, struct variable_place *place)
{
	const struct declaration *declaration = variable->declaration;
	struct node node = node_over(variables, variable->bytes, declaration->layout->size);
	const struct slot *slot =
		instance_locate(&node.instance, declaration->layout->slots, 0, offset);
	if (slot)
		*place = (struct variable_place){declaration->name, declaration->function,
						 variable->thread, declaration->layout, slot};
	return slot != NULL;
}

static bool locate_register(const struct variables *variables, const struct root *root,
			    const struct thread *thread, struct variable_place *place)
{
	FOR_EACH_IN (const struct variable, variable, variables->in_registers) {
		if (variable->thread != thread)
			continue;
		struct node node =
			node_over(variables, variable->bytes, variable->declaration->layout->size);
		if (node_edge(&node, variable->offset) == root->to &&
		    describe(variables, variable, variable->offset, place))
			return true;
	}
	return false;
}

bool variables_locate(const struct variables *variables, const struct root *root,
		      struct variable_place *place)
{
	enum {
		LOOK_BACK = 16 /* variables of inlined functions overlap */
	};
	const struct root_area *area = roots_area(&variables->typing->graph->roots, root);
	if (area->kind == ROOT_REGISTER)
		return locate_register(variables, root, area->thread, place);
	size_t count = count_started(variables->in_memory, root->slot);
	bool is_found = false;
	for (size_t i = count > LOOK_BACK ? count - LOOK_BACK : 0; i < count && !is_found; i++) {
		const struct variable *variable =
			&g_array_index(variables->in_memory, struct variable, i);
		is_found = range_has(variable->range, root->slot) &&
			   describe(variables, variable,
				    variable->offset + root->slot - variable->range.start, place);
	}
	return is_found;
}

target_addr variables_frame_code(const struct variables *variables, const struct root *root)
{
	size_t count = count_started(variables->frames, root->slot);
	const struct frame_span *span =
		count ? &g_array_index(variables->frames, struct frame_span, count - 1) : NULL;
	return span && range_has(span->range, root->slot) ? span->code : 0;
}
