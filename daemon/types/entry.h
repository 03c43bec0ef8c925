/* One entry of DWARF, and its attributes. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* A Dwarf_Die in half the space. */
struct entry {
	void *at;
	Dwarf_CU *unit;
};

static inline struct entry entry_of(const Dwarf_Die *die)
{
	return (struct entry){die->addr, die->cu};
}

static inline Dwarf_Die entry_die(struct entry entry)
{
	return (Dwarf_Die){.addr = entry.at, .cu = entry.unit};
}

/* An entry's attributes, looked up through its declaration or abstract origin too. */
static inline bool entry_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute value;
	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), target) != NULL;
}

static inline uint64_t entry_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute value;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) == 0
		       ? number
		       : otherwise;
}

static inline bool entry_is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

#define FOR_EACH_CHILD(child, parent)                                                              \
	for (int more_##child = dwarf_child(parent, &(child)) == 0; more_##child;                  \
	     more_##child = dwarf_siblingof(&(child), &(child)) == 0)
