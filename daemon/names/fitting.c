#include "names/fitting.h"

#include <inttypes.h>
#include <string.h>

#include "names/fit.h"
#include "names/store.h"
#include "types/dwarf_types.h"
#include "types/hints/apply.h"
#include "types/rules/rules.h"

enum {
	LARGEST_STRUCT = 1 << 16
};

struct trial {
	struct typing *typing;
	const target_addr *pointers;
	size_t count;
	char *offset; /* the hint's option, if the pointers lead past a header */
	GArray *found;
};

static struct node node_at(const struct trial *trial, size_t index)
{
	const struct graph *graph = trial->typing->graph;
	return node_of(graph, heap_find(graph->heap, trial->pointers[index]));
}

static char *spell_offset(const struct trial *trial)
{
	uint64_t first = trial->pointers[0] - node_at(trial, 0).instance.address;
	for (size_t i = 1; i < trial->count; i++)
		if (trial->pointers[i] - node_at(trial, i).instance.address != first)
			return g_strdup(" offset any");
	return first ? g_strdup_printf(" offset %" PRIu64, first) : g_strdup("");
}

static void add(const struct trial *trial, const char *type, struct fitting fitting)
{
	if (!fitting.fits)
		return;
	fitting.meaning = g_strdup_printf("= %s *%s", type, trial->offset);
	g_array_append_val(trial->found, fitting);
}

static void try_text(const struct trial *trial)
{
	struct fitting fitting = {0};
	for (size_t i = 0; i < trial->count; i++) {
		struct instance object = node_at(trial, i).instance;
		uint64_t offset = MIN(trial->pointers[i] - object.address, object.size);
		fitting.fits += fit_is_text(object.bytes + offset, object.size - offset);
	}
	fitting.confirmed = fitting.fits;
	add(trial, "char", fitting);
}

/* A struct may have its own text behind it, and then points there. */
static bool has_size(const struct node *node, const struct layout *layout)
{
	if (layout->size > node->instance.size)
		return false;
	if (layout->is_flexible ||
	    range_has(heap_requests(node->heap, node->id).usual, layout->size))
		return true;
	struct range tail =
		range_at(node->instance.address + layout->size, 2 * (uint64_t)TARGET_WORD);
	for (uint64_t at = 0; at < layout->size; at += TARGET_WORD)
		if (range_has(tail, instance_word(&node->instance, at)))
			return instance_locate(&node->instance, layout->slots, 0, at) != NULL;
	return false;
}

static void try_struct(const struct trial *trial, struct type *type)
{
	struct catalog *catalog = trial->typing->catalog;
	const struct shape *shape =
		shape_intern(catalog, (struct shape){SHAPE_POINTEE, .type = type});
	if (!shape || !type->name || type->kind != TYPE_STRUCT || rules_is_library(type))
		return;
	const struct layout *layout = layout_prepare(catalog, shape);
	struct fitting fitting = {0};
	for (size_t i = 0; i < trial->count && !layout->is_polymorphic; i++) {
		struct node node = node_at(trial, i);
		if (!has_size(&node, layout))
			continue;
		struct fit fit = fit_examine(&node, layout, 0);
		fitting.fits += !fit.bad && !fit.stray;
		fitting.confirmed += !fit.bad && !fit.stray && fit.confirmed;
	}
	add(trial, type->name, fitting);
}

/* Each that has the size of one of the objects, or ends where one points into itself. */
static void try_structs(const struct trial *trial)
{
	struct catalog *catalog = trial->typing->catalog;
	g_autoptr(GHashTable) tried = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) sizes = ranges_create();
	for (size_t i = 0; i < trial->count; i++) {
		struct node node = node_at(trial, i);
		if (node.instance.size > LARGEST_STRUCT)
			continue;
		ranges_add(sizes, heap_requests(node.heap, node.id).usual);
		for (uint64_t at = 0; at < node.instance.size; at += TARGET_WORD) {
			uint64_t tail = instance_word(&node.instance, at) - node.instance.address;
			if (tail < node.instance.size)
				ranges_add(sizes, requests_up_to(tail, 2 * (uint64_t)TARGET_WORD));
		}
	}
	ranges_normalise(sizes);
	FOR_EACH_IN (const struct range, range, sizes)
		FOR_EACH_POINTER (struct catalog_module, module, catalog->modules)
			for (type_list type = dwarf_types_sized(catalog, module, *range);
			     type && *type; type++)
				if ((*type)->name && g_hash_table_add(tried, (char *)(*type)->name))
					try_struct(trial, *type);
}

static int compare_fittings(const void *left, const void *right)
{
	const struct fitting *a = left, *b = right;
	return ORDER(b->fits + 2 * b->confirmed, a->fits + 2 * a->confirmed)
		       ?: strcmp(a->meaning, b->meaning);
}

static void clear_fitting(void *fitting)
{
	g_free(((struct fitting *)fitting)->meaning);
}

GArray *fitting_types(const struct names *names, const target_addr *pointers, size_t count)
{
	struct trial trial = {names->store->typing, pointers, count, NULL,
			      ARRAY_WITH_CLEAR(struct fitting, clear_fitting)};
	if (!count)
		return trial.found;
	g_autofree char *offset = spell_offset(&trial);
	trial.offset = offset;
	try_text(&trial);
	try_structs(&trial);
	g_array_sort(trial.found, compare_fittings);
	return trial.found;
}

bool fitting_is_hint(const struct names *names, const char *line)
{
	/* A hint ends at a '#', which the names of Rust's closures have. */
	struct hint *hint = strchr(line, '#') ? NULL : hints_parse("", line, strlen(line), NULL);
	bool applies = hint && hints_would_apply(names->store->typing->catalog, hint);
	g_clear_pointer(&hint, hints_destroy);
	return applies;
}
