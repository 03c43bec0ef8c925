#include "holders/root_names.h"

#include <inttypes.h>

#include "image/references.h"

enum {
	/* A root is taken for an array's element if so many of its neighbours point to its target's
	 * like. */
	NEIGHBOURS = 8, /* on each side */
	FEWEST_ALIKE = 7,
	/* So many roots in one variable make an array whatever they point to, but for those at its
	 * ends. */
	LONG_ARRAY = 256,
	FIELDS_AT_ENDS = 32,
};

struct naming {
	const struct graph *graph;
	const struct names *names;
	GString *text, *owner;
	/* The latest global of no known type, and the roots in it. */
	struct range variable;
	const struct root *first, *end;
	struct symbol symbol; /* its name is NULL if there is none */
};

uint32_t root_names_add(struct root_names *root_names, struct root_name name)
{
	g_autofree char *identity =
		g_strdup_printf("%u%u%u%s", name.kind, name.class, name.trust, name.text);
	void *index;
	if (g_hash_table_lookup_extended(root_names->by_text, identity, NULL, &index))
		return GPOINTER_TO_UINT(index);
	name.text = g_string_chunk_insert(root_names->texts, name.text);
	name.owner = name.owner ? g_string_chunk_insert(root_names->texts, name.owner) : NULL;
	g_hash_table_insert(root_names->by_text, g_string_chunk_insert(root_names->texts, identity),
			    GUINT_TO_POINTER(root_names->list->len));
	return g_array_append_val(root_names->list, name)->len - 1;
}

static bool is_element(const struct naming *naming, const struct root *root)
{
	ptrdiff_t before = root - naming->first, after = naming->end - root - 1;
	bool is_long = before + after >= LONG_ARRAY;
	if (is_long && MIN(before, after) >= FIELDS_AT_ENDS)
		return true;
	const struct name *name = names_of(naming->names, edge_target(root->to));
	int alike = 0;
	for (const struct root *each = root - MIN(before, NEIGHBOURS);
	     each <= root + MIN(after, NEIGHBOURS); each++)
		alike += edge_target(each->to) != edge_target(root->to) &&
			 names_of(naming->names, edge_target(each->to))->hash == name->hash;
	return alike >= (is_long ? FEWEST_ALIKE / 2 : FEWEST_ALIKE);
}

static void enter_variable(struct naming *naming, const struct root *root, struct range variable)
{
	const struct roots *roots = &naming->graph->roots;
	naming->variable = variable;
	naming->first = root;
	naming->end = root + 1;
	while (naming->first > roots->at && range_has(variable, naming->first[-1].slot))
		naming->first--;
	while (naming->end < roots->at + roots->count && range_has(variable, naming->end->slot))
		naming->end++;
}

static void find_variable(struct naming *naming, const struct module *module,
			  const struct root *root)
{
	if (symbols_find_at(module, root->slot, &naming->symbol))
		return enter_variable(naming, root, naming->symbol.range);
	naming->symbol.name = NULL;
	/* Searching the code takes time, so it waits for roots that could make an array. */
	enter_variable(naming, root, module->range);
	bool is_worth_it = !module_is_system(module) && is_element(naming, root);
	enter_variable(naming, root,
		       is_worth_it ? references_variable_at(module, root->slot)
				   : (struct range){0});
}

static void append_global(struct naming *naming, const struct module *module,
			  const struct root *root)
{
	if (!range_has(naming->variable, root->slot))
		find_variable(naming, module, root);
	bool is_array = is_element(naming, root);
	target_addr place = is_array ? naming->variable.start : root->slot;
	uint64_t offset = place - (naming->symbol.name ? naming->variable.start : module->bias);
	if (naming->symbol.name)
		names_append_symbol(&naming->symbol, naming->text);
	else
		g_string_append(naming->text, module_name(module));
	if (offset)
		g_string_append_printf(naming->text, "+0x%" PRIx64, offset);
	g_string_append(naming->text, is_array ? "[]" : "");
	g_string_assign(naming->owner, naming->text->str);
}

/* A value moves between registers and frames, so its owner is only the thread. */
static enum root_class append_thread(struct naming *naming, const struct root_area *area,
				     const struct root *root)
{
	g_string_append_printf(naming->text, "thread %s: ", area->thread->name ?: "");
	if (area->kind == ROOT_TLS) {
		g_string_append(naming->text, "thread-local storage");
		g_string_append(naming->owner, "thread-local storage");
		return CLASS_PASSING;
	}
	g_string_append_printf(naming->owner, "thread %s", area->thread->name ?: "");
	const GPtrArray *modules = naming->graph->heap->image->modules;
	target_addr code = area->kind == ROOT_STACK ? names_frame_code(naming->names, root) : 0;
	const struct module *module = modules_find(modules, code);
	struct symbol function;
	if (module && symbols_find_at(module, code, &function)) {
		names_append_symbol(&function, naming->text);
		g_string_append(naming->text, "(): ");
	}
	g_string_append(naming->text, area->kind == ROOT_STACK ? "stack" : "register");
	/* What the system's frames and the registers hold is mostly the program's. */
	for (guint i = 0; i < modules->len && (!module || module_is_system(module)); i++)
		if (modules_at(modules, i)->is_program)
			module = modules_at(modules, i);
	return module && names_have_debug_info(naming->names, module->range.start) ? CLASS_STALE
										   : CLASS_PASSING;
}

static void append_unclaimed(const struct naming *naming, const struct root_area *area)
{
	const struct mapping *mapping =
		image_find_mapping(naming->graph->heap->image, area->range.start);
	if (mapping && mapping->path[0])
		g_string_append_printf(naming->text, "memory mapped from %s", mapping->path);
	else
		g_string_append(naming->text, "anonymous memory outside the heap");
}

/* Its texts are valid until the next call. */
static struct root_name name_root(struct naming *naming, const struct root *root)
{
	const struct root_area *area = roots_area(&naming->graph->roots, root);
	struct root_name name = {.kind = area->kind,
				 CLASS_PASSING,
				 TRUST_CONSERVATIVE,
				 .module = area->module,
				 .slot = root->slot};
	g_string_assign(naming->text, area->name ?: "");
	g_string_assign(naming->owner, area->name ?: "");
	enum variable_kind variable =
		area->name || area->kind == ROOT_UNCLAIMED
			? VARIABLE_NONE
			: names_append_variable(naming->names, root, naming->text, naming->owner);
	if (area->kind == ROOT_NAMED || area->kind == ROOT_RUNTIME) {
		name.class = area->is_local ? CLASS_PASSING : CLASS_DECLARED;
		name.trust = TRUST_TYPED;
	} else if (variable) {
		name.is_variable = true;
		name.trust = variable == VARIABLE_POINTER ? TRUST_TYPED : TRUST_UNLIKELY;
		name.class = area->kind == ROOT_TLS ? CLASS_GLOBAL : CLASS_PASSING;
	} else if (area->thread) {
		name.class = append_thread(naming, area, root);
	} else if (area->module) {
		append_global(naming, area->module, root);
	} else if (!area->name) {
		append_unclaimed(naming, area);
	}
	if (area->module)
		name.class = module_is_system(area->module) ? CLASS_SYSTEM : CLASS_GLOBAL;
	name.text = naming->text->str;
	name.owner = naming->owner->len && name.class != CLASS_STALE ? naming->owner->str : NULL;
	return name;
}

/* The roots from `first` to `end` are of one area. */
static void name_area(struct root_names *root_names, struct naming *naming, size_t first,
		      size_t end, bool skips_typed)
{
	const struct roots *roots = &naming->graph->roots;
	const struct root_area *area = roots_area(roots, &roots->at[first]);
	bool is_uniform = area->name || area->kind == ROOT_UNCLAIMED, has_name = false,
	     was_element = false;
	uint32_t index = 0;
	for (size_t i = first; i < end; i++) {
		/* A caller's name for a value says more than a callee's. */
		size_t place = area->kind == ROOT_STACK ? first + end - 1 - i : i;
		const struct root *root = &roots->at[place];
		if (skips_typed && !names_is_untyped(naming->names, edge_target(root->to)))
			continue;
		bool is_in_array =
			range_has(naming->variable, root->slot) && is_element(naming, root);
		if (!has_name || !(is_uniform || (was_element && is_in_array)))
			index = root_names_add(root_names, name_root(naming, root));
		was_element = is_in_array;
		root_names->of_root[place] = index;
		has_name = true;
	}
}

struct root_names *root_names_create(const struct graph *graph, const struct names *names,
				     bool skips_typed)
{
	const struct roots *roots = &graph->roots;
	struct root_names created = {ARRAY_OF(struct root_name), g_new0(uint32_t, roots->count + 1),
				     g_hash_table_new(g_str_hash, g_str_equal),
				     g_string_chunk_new(TARGET_PAGE)};
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) owner = g_string_new(NULL);
	struct naming naming = {graph, names, text, owner, .first = NULL};
	for (enum root_kind kind = ROOT_NAMED; kind <= ROOT_UNCLAIMED; kind++)
		for (size_t first = 0, end = 0; first < roots->count; first = end) {
			while (end < roots->count && roots->at[end].area == roots->at[first].area)
				end++;
			if (roots_area(roots, &roots->at[first])->kind == kind)
				name_area(&created, &naming, first, end, skips_typed);
		}
	return g_memdup2(&created, sizeof(created));
}

void root_names_destroy(struct root_names *root_names)
{
	g_array_unref(root_names->list);
	g_free(root_names->of_root);
	g_hash_table_unref(root_names->by_text);
	g_string_chunk_free(root_names->texts);
	g_free(root_names);
}
