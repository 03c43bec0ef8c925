#include "types/members.h"

#include <string.h>

#include "types/dwarf_types.h"
#include "types/type_name.h"

/* A virtual base's place is "dup, deref, N, minus, deref, plus" (Itanium C++ ABI, 2.5.2). */
static void read_place(Dwarf_Die *die, struct member *member)
{
	enum {
		DISTANCE = 2,
		VIRTUAL_BASE_OPERATIONS = 6
	};
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
	    dwarf_formudata(&attribute, &member->offset) == 0 ||
	    dwarf_getlocation(&attribute, &operations, &count) != 0)
		return;
	if (count == 1 && operations[0].atom == DW_OP_plus_uconst) {
		member->offset = operations[0].number;
	} else if (count == VIRTUAL_BASE_OPERATIONS) {
		const Dwarf_Op *distance = &operations[DISTANCE];
		bool is_literal = distance->atom >= DW_OP_lit0 && distance->atom <= DW_OP_lit31;
		member->vtable_back =
			is_literal ? distance->atom - (uint64_t)DW_OP_lit0 : distance->number;
	}
}

static struct member read_member(struct catalog *catalog, const struct type *owner, Dwarf_Die *die)
{
	struct member member = {.name = dwarf_diename(die),
				.type = dwarf_types_of(catalog, owner->module, die),
				.is_base = dwarf_tag(die) == DW_TAG_inheritance};
	read_place(die, &member);
	member.bit_size = entry_number(die, DW_AT_bit_size, 0);
	if (!member.bit_size)
		return member;
	uint64_t bit = entry_number(die, DW_AT_data_bit_offset, 0);
	/* Before DWARF 4, bits were counted from the most significant one of the storage unit. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		bit = 8 * entry_number(die, DW_AT_byte_size, member.type->size) -
		      entry_number(die, DW_AT_bit_offset, 0) - member.bit_size;
	member.offset += bit / 8;
	member.bit_shift = bit % 8;
	return member;
}

static struct type *read_variant(struct catalog *catalog, const struct type *owner, Dwarf_Die *die)
{
	struct type *holder = type_struct(catalog, NULL, owner->size);
	Dwarf_Die child;
	if (dwarf_child(die, &child) == 0) {
		struct member member = read_member(catalog, owner, &child);
		type_set_members(catalog, holder, &member, 1);
	}
	return holder;
}

/* A Rust enum. The variant with no value is the one that applies when no other does. */
static struct member read_variants(struct catalog *catalog, const struct type *owner,
				   Dwarf_Die *part)
{
	g_autoptr(GArray) variants = ARRAY_OF(struct variant);
	struct number tag = {0};
	struct variant otherwise = {0};
	Dwarf_Die die;
	if (entry_follow(part, DW_AT_discr, &die)) {
		struct member member = read_member(catalog, owner, &die);
		tag = type_number(&member, 0);
	}
	FOR_EACH_CHILD (die, part) {
		if (dwarf_tag(&die) != DW_TAG_variant)
			continue;
		struct variant variant = {.type = read_variant(catalog, owner, &die)};
		if (!tag.size || !dwarf_hasattr(&die, DW_AT_discr_value)) {
			otherwise = variant;
			continue;
		}
		struct condition is = {tag, entry_number(&die, DW_AT_discr_value, 0) & tag.mask,
				       false};
		variant.conditions = catalog_copy(catalog, &is, sizeof(is));
		variant.condition_count = 1;
		g_array_append_val(variants, variant);
	}
	if (otherwise.type)
		g_array_append_val(variants, otherwise);
	return (struct member){.type = type_choice(catalog, owner->size,
						   (struct variant *)variants->data,
						   variants->len)};
}

static void read_parameters(struct catalog *catalog, const struct type *owner, Dwarf_Die *parent,
			    GPtrArray *parameters)
{
	Dwarf_Die die, packed;
	FOR_EACH_CHILD (die, parent) {
		if (dwarf_tag(&die) == DW_TAG_template_type_parameter)
			g_ptr_array_add(parameters, dwarf_types_of(catalog, owner->module, &die));
		if (dwarf_tag(&die) != DW_TAG_GNU_template_parameter_pack)
			continue;
		FOR_EACH_CHILD (packed, &die)
			if (dwarf_tag(&packed) == DW_TAG_template_type_parameter)
				g_ptr_array_add(parameters,
						dwarf_types_of(catalog, owner->module, &packed));
	}
}

static bool is_own_destructor(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	return name && name[0] == '~' && !dwarf_hasattr(die, DW_AT_artificial) &&
	       !entry_number(die, DW_AT_defaulted, 0);
}

static void load_members(struct catalog *catalog, struct type *type)
{
	g_autoptr(GArray) members = ARRAY_OF(struct member);
	Dwarf_Die record = entry_die(type->entry), die;
	FOR_EACH_CHILD (die, &record) {
		int tag = dwarf_tag(&die);
		bool is_data = tag == DW_TAG_member && !dwarf_hasattr(&die, DW_AT_declaration);
		type->has_destructor |= tag == DW_TAG_subprogram && is_own_destructor(&die);
		if (!is_data && tag != DW_TAG_inheritance && tag != DW_TAG_variant_part)
			continue;
		struct member member = tag == DW_TAG_variant_part
					       ? read_variants(catalog, type, &die)
					       : read_member(catalog, type, &die);
		/* In damaged debug information a struct may lie outside of itself, or inside. */
		if (member.offset <= type->size && member.type != type)
			g_array_append_val(members, member);
	}
	type_set_members(catalog, type, (struct member *)members->data, members->len);

	g_autoptr(GPtrArray) parameters = g_ptr_array_new();
	read_parameters(catalog, type, &record, parameters);
	type->parameters =
		catalog_copy(catalog, parameters->pdata, parameters->len * sizeof(void *));
	type->parameter_count = parameters->len;
}

struct type *type_complete(struct catalog *catalog, struct type *type)
{
	if (type->is_declaration)
		type = dwarf_types_define(catalog, type)[0] ?: type;
	if (type_is_record(type) && !type->is_loaded && type->module && !type->is_declaration)
		load_members(catalog, type);
	return type;
}

/*
 * Finds a member of that name exactly `depth` levels down. The caller tries the shallowest first,
 * since a library's members may share a name with its user's.
 */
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

struct type *type_of_method(struct catalog *catalog, target_addr code, const char *name)
{
	Dwarf_Die method, class;
	struct catalog_module *module = dwarf_types_function_at(catalog, code, &method);
	if (!module || (name && g_strcmp0(dwarf_diename(&method), name) != 0) ||
	    !dwarf_index_parent(catalog_index(catalog, module), &method, &class))
		return NULL;
	struct type *type = type_complete(catalog, dwarf_types_convert(catalog, module, &class));
	return type_is_record(type) && type->name ? type : NULL;
}

/* gcc leaves the arguments out if the template was first declared without naming them. */
static struct type *parameter_by_name(struct catalog *catalog, const struct type *type,
				      unsigned index)
{
	g_autofree char *name = type->name ? type_name_argument(type->name, index) : NULL;
	if (!name)
		return NULL;
	unsigned stars = 0;
	for (; g_str_has_suffix(name, "*"); stars++)
		name[strlen(name) - 1] = '\0';
	struct type *found = dwarf_types_spelled(
		catalog, type->module,
		name + (g_str_has_prefix(name, "const ") ? strlen("const ") : 0));
	for (; found && stars; stars--)
		found = type_pointer(catalog, found, NULL, NULL);
	return found ? type_complete(catalog, found) : NULL;
}

struct type *type_parameter(struct catalog *catalog, struct type *type, unsigned index)
{
	type = type_complete(catalog, type);
	if (!type->parameter_count)
		return parameter_by_name(catalog, type, index);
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

struct type *type_of_variable(struct catalog *catalog, const char *name, struct type *type)
{
	struct type *wrapper = type_struct(catalog, NULL, type_complete(catalog, type)->size);
	/* With a member after it, an array in the variable is not taken to be flexible. */
	struct member members[] = {{.type = type}, {.type = type_void(catalog)}};
	type_set_members(catalog, wrapper, members, G_N_ELEMENTS(members));
	wrapper->name = name;
	wrapper->is_variable = true;
	return wrapper;
}
