#include "types/shape.h"

#include "types/hints/parse.h"

static guint hash_shape(const void *data)
{
	const struct shape *shape = data;
	uint64_t hash = (uintptr_t)shape->type ^ (uintptr_t)shape->key * 3 ^
			(uintptr_t)shape->owner * 5 ^ (uintptr_t)shape->path * 7;
	return hash * 31 + shape->offset * 8 + shape->form + shape->dead_words;
}

static gboolean same_shape(const void *left, const void *right)
{
	const struct shape *a = left, *b = right;
	return a->form == b->form && a->offset == b->offset && a->type == b->type &&
	       a->key == b->key && a->owner == b->owner && a->path == b->path &&
	       a->dead_words == b->dead_words && a->may_be_sentinel == b->may_be_sentinel &&
	       a->is_rest == b->is_rest;
}

const struct shape *shape_intern(struct catalog *catalog, struct shape value)
{
	if (!catalog->shapes_by_value)
		catalog->shapes_by_value = g_hash_table_new(hash_shape, same_shape);
	struct shape *shape = g_hash_table_lookup(catalog->shapes_by_value, &value);
	if (shape || catalog->shape_count == CATALOG_MAX_SHAPES)
		return shape;
	value.id = catalog->shape_count++;
	value.layout = NULL;
	shape = catalog_copy(catalog, &value, sizeof(value));
	g_hash_table_add(catalog->shapes_by_value, shape);
	return catalog->shapes[shape->id] = shape;
}

static const void *ask_form(struct catalog *catalog, const void *about, uint64_t detail)
{
	const struct shape *shape = about;
	return shape_intern(catalog, (struct shape){.form = detail >> 32,
						    .offset = (uint32_t)detail,
						    .type = shape->type,
						    .key = shape->key,
						    .owner = shape->owner,
						    .path = shape->path});
}

const struct shape *shape_as(struct catalog *catalog, unsigned worker, const struct shape *shape,
			     enum shape_form form, uint32_t offset)
{
	return catalog_ask(catalog, worker, ask_form, shape, (uint64_t)form << 32 | offset);
}

char *shape_key(const struct shape *shape)
{
	if (shape->key)
		return g_strdup(shape->key);
	return g_strconcat(shape->type->name, shape_is_array(shape) ? "[n]" : "", NULL);
}

int shape_compare(const struct shape *a, const struct shape *b)
{
	int order = g_strcmp0(a->key, b->key) ?: g_strcmp0(a->owner, b->owner);
	if (!order && a->type && b->type)
		order = g_strcmp0(a->type->name, b->type->name)
				?: ORDER(a->type->size, b->type->size)
				?: g_strcmp0(a->type->alias, b->type->alias);
	return order ?: ORDER(a->form, b->form)
		     ?: ORDER(a->offset, b->offset)
		     ?: ORDER(a->path ? a->path->number : 0, b->path ? b->path->number : 0)
		     ?: ORDER(a->may_be_sentinel, b->may_be_sentinel);
}
