#include "names/type.h"

#include <inttypes.h>
#include <string.h>

#include "names/dwarf_types.h"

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

void type_set_members(struct catalog *catalog, struct type *type, const struct member *members,
		      unsigned count)
{
	type->members = catalog_copy(catalog, members, count * sizeof(*members));
	type->member_count = count;
	type->is_loaded = true;
}

struct type *type_complete(struct catalog *catalog, struct type *type)
{
	if (type->is_declaration)
		type = dwarf_types_define(catalog, type)[0] ?: type;
	if (type_is_record(type) && !type->is_loaded && type->module && !type->is_declaration)
		dwarf_types_load(catalog, type);
	return type;
}

/* The nearest to the surface, since a library's members may share a name with its user's. */
static bool find_name(struct catalog *catalog, struct type *type, const char *name, unsigned depth,
		      struct member *found)
{
	type = type_complete(catalog, type);
	for (unsigned i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];
		if (depth == 0 && g_strcmp0(member->name, name) == 0) {
			*found = *member;
			return true;
		}
		if (depth && !member->vtable_back &&
		    find_name(catalog, member->type, name, depth - 1, found)) {
			found->offset += member->offset;
			return true;
		}
	}
	for (unsigned i = 0; depth && i < type->variant_count; i++)
		if (find_name(catalog, type->variants[i].type, name, depth - 1, found))
			return true;
	return false;
}

bool type_find(struct catalog *catalog, struct type *type, const char *path, struct member *found)
{
	enum {
		MAX_SEARCH_DEPTH = 12
	};
	g_auto(GStrv) names = g_strsplit(path, ".", 0);
	*found = (struct member){.type = type};
	for (char **name = names; *name; name++) {
		struct member outer = *found;
		char *brackets = strchr(*name, '[');
		unsigned depth = 0, dimensions = brackets ? strlen(brackets) / 2 : 0;
		if (brackets)
			*brackets = '\0';
		while (!find_name(catalog, outer.type, *name, depth, found))
			if (++depth > MAX_SEARCH_DEPTH)
				return false;
		found->offset += outer.offset;
		for (; dimensions; dimensions--) {
			if (found->type->kind != TYPE_ARRAY)
				return false;
			found->type = found->type->target;
		}
	}
	found->type = type_complete(catalog, found->type);
	return true;
}

struct number type_number(const struct member *member, uint64_t from)
{
	unsigned bits = member->bit_size ?: 8 * MIN(member->type->size, TARGET_WORD);
	bits = MIN(bits, 64u - member->bit_shift);
	return (struct number){(int64_t)(member->offset - from), (member->bit_shift + bits + 7) / 8,
			       member->bit_shift,
			       bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX};
}

struct type *type_parameter(struct catalog *catalog, struct type *type, unsigned index)
{
	type = type_complete(catalog, type);
	return index < type->parameter_count ? type_complete(catalog, type->parameters[index])
					     : NULL;
}

static uint64_t alignment_at(struct catalog *catalog, struct type *type, unsigned depth)
{
	enum {
		MAX_SCALAR_ALIGNMENT = 16
	};
	type = type_complete(catalog, type);
	if (type->kind == TYPE_ARRAY)
		return depth < TYPE_MAX_DEPTH ? alignment_at(catalog, type->target, depth + 1) : 1;
	uint64_t most = type->size & -type->size;
	if (!type_is_record(type) || type->is_declaration)
		return CLAMP(most, 1, type_is_record(type) ? TARGET_WORD : MAX_SCALAR_ALIGNMENT);
	Dwarf_Die die = entry_die(type->entry);
	uint64_t alignment = die.addr ? entry_number(&die, DW_AT_alignment, 0) : 0;
	for (unsigned i = 0; i < type->member_count && depth < TYPE_MAX_DEPTH && alignment < most;
	     i++) {
		uint64_t inner = alignment_at(catalog, type->members[i].type, depth + 1);
		alignment = MAX(alignment, inner);
	}
	return MAX(MIN(alignment, most), 1);
}

uint64_t type_alignment(struct catalog *catalog, struct type *type)
{
	return alignment_at(catalog, type, 0);
}

bool type_same(const struct type *a, const struct type *b)
{
	return a == b || (a->name && b->name && strcmp(a->name, b->name) == 0 &&
			  (a->size == b->size || !a->size || !b->size));
}

static bool contains_at(struct catalog *catalog, struct type *type, const struct type *part,
			uint64_t offset, unsigned depth)
{
	if (offset == 0 && type_same(type, part))
		return true;
	if (depth > TYPE_MAX_DEPTH || (type->size && offset >= type->size))
		return false;
	type = type_complete(catalog, type);
	if (type->kind == TYPE_ARRAY)
		return type->count && type->target->size &&
		       contains_at(catalog, type->target, part, offset % type->target->size,
				   depth + 1);
	for (unsigned i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];
		if (!member->vtable_back && member->offset <= offset &&
		    contains_at(catalog, member->type, part, offset - member->offset, depth + 1))
			return true;
	}
	for (unsigned i = 0; i < type->variant_count; i++)
		if (contains_at(catalog, type->variants[i].type, part, offset, depth + 1))
			return true;
	return false;
}

bool type_contains(struct catalog *catalog, struct type *type, const struct type *part,
		   uint64_t offset)
{
	return contains_at(catalog, type, part, offset, 0);
}
