/* The members of a struct: dwarf_types_load(). */
#include <string.h>

#include "names/dwarf_types.h"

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
	g_autoptr(GArray) variants = g_array_new(FALSE, FALSE, sizeof(struct variant));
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

void dwarf_types_load(struct catalog *catalog, struct type *type)
{
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct member));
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
