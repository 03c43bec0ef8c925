#include "names/gobject.h"

#include "image/symbols.h"
#include "names/claims.h"
#include "names/pools/sightings.h"
#include "types/dwarf_types.h"
#include "types/rules/stand_in.h"

/* TypeNode and InstanceData in gtype.c, as of GLib 2.74. */
struct type_node {
	uint64_t references, plugin;
	uint32_t child_count;
	uint8_t depth;
	target_addr children, data;
	uint32_t name; /* a quark */
	target_addr unused[3];
	uint64_t type; /* a small number for a fundamental one; else the node's address */
};

struct instance_data {
	uint64_t unused[7];
	target_addr class;
	uint16_t size, private_size; /* the private parts lie before the instance */
};

enum {
	OBJECT_TYPE = 80, /* G_TYPE_OBJECT */
	OBJECT_REFERENCES = 8,
	MAX_REFERENCES = 1 << 28,
	MAX_NAME = 256,
	MAX_TYPES = 1 << 16,
};

struct class
{
	target_addr address;
	uint64_t private_size;
	const struct shape *shape;
	uint64_t size; /* with the private parts */
};

struct registry {
	struct typing *typing;
	const struct image *image;
	target_addr quarks;
	GHashTable *classes; /* struct class, by the id of the object that it lies in */
	GArray *privates;    /* struct member, of the type in hand and its ancestors */
	unsigned types_left;
};

static const char *quark_text(const struct image *image, target_addr quarks, uint32_t quark)
{
	return image_string(image, image_word(image, quarks + (uint64_t)quark * TARGET_WORD),
			    MAX_NAME);
}

/* The program's own struct of that name, if it has one of that size or a little less. */
static struct type *struct_or_words(struct catalog *catalog, const char *name, uint64_t size,
				    uint64_t slack)
{
	for (type_list type = dwarf_types_named(catalog, NULL, name); *type; type++)
		if (type_is_record(*type) && size - (*type)->size <= slack)
			return *type;
	return rules_unknown_words(catalog, MAX(size / TARGET_WORD, 1));
}

static const struct shape *shape_of(const struct registry *registry, const char *name,
				    const struct instance_data *data)
{
	struct catalog *catalog = registry->typing->catalog;
	const char *key = catalog_text(catalog, "%s", name);
	struct type *type = type_struct(catalog, key, data->private_size + data->size);
	if (!type->is_loaded) {
		g_autoptr(GArray) members = g_array_copy(registry->privates);
		FOR_EACH_IN (struct member, member, members)
			member->offset = data->private_size - member->offset;
		struct member instance = {.type = struct_or_words(catalog, name, data->size, 0),
					  .offset = data->private_size};
		g_array_append_val(members, instance);
		type_set_members(catalog, type, (struct member *)members->data, members->len);
	}
	return shape_intern(catalog, (struct shape){SHAPE_SINGLE, 0, type, .key = key});
}

/* A type whose class was never made has no instances, and neither have those derived from it. */
static void add_type(struct registry *registry, target_addr address, unsigned depth,
		     uint64_t inherited)
{
	enum {
		PRIVATE_ALIGNMENT = 16
	};
	const struct image *image = registry->image;
	struct type_node node;
	struct instance_data data;
	if (!registry->types_left || !image_read(image, address, &node, sizeof(node)) ||
	    node.depth != depth || !image_read(image, node.data, &data, sizeof(data)) ||
	    !data.class || image_word(image, data.class) != node.type ||
	    data.private_size < inherited)
		return;
	registry->types_left--;
	const char *name = quark_text(image, registry->quarks, node.name);
	if (!name || !*name)
		return;
	guint outer = registry->privates->len;
	if (data.private_size > inherited) {
		g_autofree char *private = g_strconcat(name, "Private", NULL);
		struct member member = {"priv",
					struct_or_words(registry->typing->catalog, private,
							data.private_size - inherited,
							PRIVATE_ALIGNMENT - 1),
					.offset = data.private_size};
		g_array_append_val(registry->privates, member);
	}
	struct class class = {data.class, data.private_size, shape_of(registry, name, &data),
			      (uint64_t)data.private_size + data.size};
	object_id id = heap_find(registry->typing->graph->heap, data.class);
	g_hash_table_insert(registry->classes, GUINT_TO_POINTER(id),
			    g_memdup2(&class, sizeof(class)));
	for (uint64_t i = 0; i < MIN(node.child_count, MAX_TYPES) && registry->types_left; i++)
		add_type(registry, image_word(image, node.children + i * TARGET_WORD), depth + 1,
			 data.private_size);
	g_array_set_size(registry->privates, outer);
}

typedef bool global_test(const struct image *image, target_addr value, uint32_t quark);

/* The value of the first global that passes the test, in the module that has the function. */
static target_addr find_global(const struct graph *graph, const char *function, global_test *test,
			       uint32_t quark)
{
	const struct image *image = graph->heap->image;
	const struct module *module = symbols_find_module(image->modules, function);
	const struct roots *roots = &graph->roots;
	for (const struct root *root = roots->at; module && root < roots->at + roots->count; root++)
		if (roots_area(roots, root)->module == module &&
		    test(image, image_word(image, root->slot), quark))
			return image_word(image, root->slot);
	return 0;
}

static bool is_object_node(const struct image *image, target_addr value,
			   uint32_t quark G_GNUC_UNUSED)
{
	struct type_node node;
	return image_read(image, value, &node, sizeof(node)) && node.type == OBJECT_TYPE &&
	       !node.depth &&
	       image_word(image, image_word(image, node.data + offsetof(struct instance_data,
									class))) == OBJECT_TYPE;
}

static bool is_quark_table(const struct image *image, target_addr value, uint32_t quark)
{
	return !image_word(image, value) &&
	       g_strcmp0(quark_text(image, value, quark), "GObject") == 0;
}

struct search {
	const struct registry *registry;
	struct typing_worker *local;
	object_id id;
};

static const struct class *class_in(const struct registry *registry, edge to)
{
	return g_hash_table_lookup(registry->classes, GUINT_TO_POINTER(edge_target(to)));
}

static bool claim_at(void *context, target_addr slot, edge to)
{
	const struct search *search = context;
	const struct heap *heap = search->local->typing->graph->heap;
	const struct class *class = class_in(search->registry, to);
	uint32_t references = image_word(heap->image, slot + OBJECT_REFERENCES);
	if (!class || image_word(heap->image, slot) != class->address ||
	    references - 1 >= MAX_REFERENCES)
		return true;
	target_addr start = slot - class->private_size;
	if (start == heap_address(heap, search->id) &&
	    range_has(heap_requests(heap, search->id).possible, class->size))
		claims_recognise(search->local, search->id, class->shape);
	else if (start >= heap_address(heap, search->id) &&
		 sightings_is_slab(search->local->typing, search->id))
		sightings_add_recognised(search->local, search->id, range_at(start, class->size),
					 class->shape);
	return true;
}

static void claim_instances(void *context, struct typing_worker *local, object_id id)
{
	const struct graph *graph = local->typing->graph;
	struct edge_list list = edges_of(&graph->edges, id);
	for (uint32_t i = 0; i < list.count; i++)
		if (class_in(context, list.at[i]))
			return edges_visit(graph->heap, id, claim_at,
					   &(struct search){context, local, id});
}

void gobject_claim_instances(struct typing *typing)
{
	const struct image *image = typing->catalog->image;
	target_addr root = find_global(typing->graph, "g_type_create_instance", is_object_node, 0);
	if (!root)
		return;
	uint32_t quark = image_word(image, root + offsetof(struct type_node, name));
	g_autoptr(GHashTable) classes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) privates = ARRAY_OF(struct member);
	struct registry registry = {
		typing,
		image,
		find_global(typing->graph, "g_quark_to_string", is_quark_table, quark),
		classes,
		privates,
		MAX_TYPES};
	add_type(&registry, root, 0, 0);
	typing_each_unnamed(typing, UNNAMED_ALL, claim_instances, &registry);
}
