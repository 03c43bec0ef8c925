#include "types/type.h"

#include <inttypes.h>
#include <string.h>

struct type *type_intern(struct catalog *catalog, char *identity, bool *is_new)
{
	struct type *type = g_hash_table_lookup(catalog->types_by_identity, identity);
	*is_new = !type;
	if (type) {
		g_free(identity);
		return type;
	}
	type = catalog_allocate(catalog, sizeof(struct type));
	g_hash_table_insert(catalog->types_by_identity, identity, type);
	return type;
}

static struct type *intern_as(struct catalog *catalog, char *identity, struct type value)
{
	bool is_new;
	struct type *type = type_intern(catalog, identity, &is_new);
	if (is_new)
		*type = value;
	return type;
}

struct type *type_void(struct catalog *catalog)
{
	return intern_as(catalog, g_strdup("void"),
			 (struct type){.kind = TYPE_VOID, .name = "void"});
}

struct type *type_scalar(struct catalog *catalog, const char *name, uint64_t size)
{
	return intern_as(catalog, g_strdup_printf("scalar %" PRIu64 " %s", size, name),
			 (struct type){.kind = TYPE_SCALAR,
				       .name = catalog_text(catalog, "%s", name),
				       .size = size});
}

static struct type pointer_to(struct catalog *catalog, struct type *target, const char *name)
{
	if (!name && target->name)
		name = catalog_text(catalog, "%s*", target->name);
	return (struct type){
		.kind = TYPE_POINTER, .name = name, .size = TARGET_WORD, .target = target};
}

struct type *type_pointer(struct catalog *catalog, struct type *target, const char *name,
			  const char *alias)
{
	struct type pointer = pointer_to(catalog, target, name);
	pointer.alias = alias;
	return intern_as(catalog,
			 g_strdup_printf("pointer %p %s %s", (void *)target, alias ?: "",
					 pointer.name ?: ""),
			 pointer);
}

struct type *type_array(struct catalog *catalog, struct type *element, uint64_t count)
{
	struct type array = {.kind = TYPE_ARRAY, .target = element, .count = count};
	if (__builtin_mul_overflow(count, element->size, &array.size))
		return type_void(catalog);
	if (element->name)
		array.name = catalog_text(catalog, "%s[%" PRIu64 "]", element->name, count);
	return intern_as(catalog, g_strdup_printf("array %p %" PRIu64, (void *)element, count),
			 array);
}

struct type *type_lead(struct catalog *catalog, struct type *target, const struct lead *lead)
{
	struct type pointer = pointer_to(catalog, target, NULL);
	pointer.lead = catalog_copy(catalog, lead, sizeof(*lead));
	return catalog_copy(catalog, &pointer, sizeof(pointer));
}

struct type *type_counted_array(struct catalog *catalog, struct type *element, uint64_t capacity,
				struct number length)
{
	struct type *array =
		catalog_copy(catalog, type_array(catalog, element, capacity), sizeof(struct type));
	array->length = length;
	return array;
}

struct type *type_choice(struct catalog *catalog, uint64_t size, const struct variant *variants,
			 unsigned count)
{
	struct variant *copies = catalog_copy(catalog, variants, count * sizeof(*variants));
	for (unsigned i = 0; i < count; i++)
		copies[i].conditions =
			catalog_copy(catalog, variants[i].conditions,
				     variants[i].condition_count * sizeof(struct condition));
	struct type choice = {
		.kind = TYPE_CHOICE, .size = size, .variants = copies, .variant_count = count};
	return catalog_copy(catalog, &choice, sizeof(choice));
}

struct type *type_struct(struct catalog *catalog, const char *name, uint64_t size)
{
	struct type made = {.kind = TYPE_STRUCT, .name = name, .size = size, .has_stand_in = true};
	if (!name)
		return catalog_copy(catalog, &made, sizeof(made));
	return intern_as(catalog, g_strdup_printf("made %" PRIu64 " %s", size, name), made);
}

struct type *type_name_only(struct catalog *catalog, const char *name)
{
	static struct type *const none[] = {NULL};
	struct type *type = type_struct(catalog, catalog_text(catalog, "%s", name), 0);
	type->is_declaration = true;
	type->definitions = none;
	return type;
}

void type_set_members(struct catalog *catalog, struct type *type, const struct member *members,
		      unsigned count)
{
	type->members = catalog_copy(catalog, members, count * sizeof(*members));
	type->member_count = count;
	type->is_loaded = true;
}

struct number type_number(const struct member *member, uint64_t from)
{
	unsigned bits = member->bit_size ?: 8 * MIN(member->type->size, TARGET_WORD);
	bits = MIN(bits, 64u - member->bit_shift);
	return (struct number){(int64_t)(member->offset - from), (member->bit_shift + bits + 7) / 8,
			       member->bit_shift,
			       bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX};
}

bool type_same(const struct type *a, const struct type *b)
{
	return a == b || (a->name && b->name && strcmp(a->name, b->name) == 0 &&
			  (a->size == b->size || !a->size || !b->size));
}
