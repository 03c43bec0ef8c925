#include "names/entry.h"

bool entry_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute value;
	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), target) != NULL;
}

uint64_t entry_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute value;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) == 0
		       ? number
		       : otherwise;
}
