#include "types/vtables.h"

#include <string.h>

#include "image/symbols.h"
#include "types/dwarf_types.h"
#include "types/members.h"
#include "types/rules/qt.h"
#include "types/type_name.h"

/* Itanium C++ ABI, 2.5.2 and 2.9.4. The first two lie before the address that objects hold. */
enum {
	VTABLE_OFFSET_TO_TOP = -16,
	VTABLE_TYPE_INFO = -8,
	TYPE_INFO_NAME = 8,
	TYPE_INFO_ONLY_BASE = 16,
	TYPE_INFO_FIRST_BASE = 24,
	MAX_MANGLED_NAME = 8192,
	FUNCTIONS_TRIED = 8,
};

static const char *name_in_type_info(const struct image *image, target_addr type_info)
{
	return image_string(image, image_word(image, type_info + TYPE_INFO_NAME), MAX_MANGLED_NAME);
}

static const char *kind_of_type_info(const struct image *image, target_addr type_info)
{
	target_addr its_vtable = image_word(image, type_info);
	return name_in_type_info(image, image_word(image, its_vtable + VTABLE_TYPE_INFO));
}

/* A type_info is itself an object of one of the ABI's classes, which proves it with no symbols. */
static const char *name_by_rtti(const struct image *image, target_addr type_info)
{
	const char *kind = kind_of_type_info(image, type_info);
	if (!kind || !g_str_has_prefix(kind, "N10__cxxabiv1"))
		return NULL;
	const char *name = name_in_type_info(image, type_info);
	return name && name[0] == '*' ? name + 1 : name; /* gcc's mark for a local class */
}

static const char *name_by_symbol(const struct module *module, target_addr vtable)
{
	static const char prefix[] = "_ZTV";
	struct symbol symbol;
	if (!symbols_find_at(module, vtable + VTABLE_TYPE_INFO, &symbol) ||
	    !g_str_has_prefix(symbol.name, prefix))
		return NULL;
	return symbol.name + strlen(prefix);
}

static char *class_name(const struct image *image, target_addr vtable)
{
	const struct module *module = modules_find(image->modules, vtable);
	uint64_t offset_to_top;
	if (!module ||
	    !image_read(image, vtable + VTABLE_OFFSET_TO_TOP, &offset_to_top,
			sizeof(offset_to_top)) ||
	    offset_to_top != 0)
		return NULL;
	target_addr type_info = image_word(image, vtable + VTABLE_TYPE_INFO);
	const char *mangled =
		type_info ? name_by_rtti(image, type_info) : name_by_symbol(module, vtable);
	return mangled ? type_name_demangle(mangled) : NULL;
}

static bool has_stem_of(const char *name, const char *other)
{
	name = type_name_last_part(name);
	other = type_name_last_part(other);
	size_t length = strcspn(name, "<");
	return length == strcspn(other, "<") && strncmp(name, other, length) == 0;
}

/* Local classes and closures are spelled in many ways, but `this` in their methods is sure. */
static struct type *class_by_methods(struct catalog *catalog, target_addr vtable, const char *name)
{
	for (unsigned i = 0; i < FUNCTIONS_TRIED; i++) {
		target_addr code = image_word(catalog->image, vtable + (uint64_t)i * TARGET_WORD);
		if (!catalog_module_at(catalog, code))
			break;
		struct type *type = type_of_method(catalog, code, NULL);
		if (type && has_stem_of(type->name, name))
			return type;
	}
	return NULL;
}

static struct type *find_class(struct catalog *catalog, target_addr vtable, const char *name)
{
	struct catalog_module *module = catalog_module_at(catalog, vtable);
	type_list named = dwarf_types_named(catalog, module, name);
	if (named[0] && !named[1] && type_is_record(named[0]))
		return named[0];
	struct type *type = class_by_methods(catalog, vtable, name) ?: named[0];
	return type && type_is_record(type) ? type : type_name_only(catalog, name);
}

/* The key of a library's class whose own name would tell the user nothing; else NULL. */
static const char *class_key(struct catalog *catalog, const struct type *type)
{
	static const struct {
		const char *stem, *role;
	} keys[] = {
		{"std::_Sp_counted_ptr_inplace", "block"}, {"std::__shared_ptr_emplace", "block"},
		{"std::_Sp_counted_ptr", "count"},         {"std::_Sp_counted_deleter", "count"},
		{"std::__shared_ptr_pointer", "count"},
	};
	if (type_name_is(type->name, "std::__function::__func")) {
		g_autofree char *callable = type_name_argument(type->name, 0);
		return catalog_text(catalog, "std::function holding %s", callable ?: "");
	}
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *held = type_name_is(type->name, keys[i].stem)
						? type_name_argument(type->name, 0)
						: NULL;
		if (!held)
			continue;
		bool is_pointer = strcmp(keys[i].role, "count") == 0 && g_str_has_suffix(held, "*");
		return catalog_text(catalog, "std::shared_ptr<%.*s> %s",
				    (int)strlen(held) - is_pointer, held, keys[i].role);
	}
	return NULL;
}

/* By the type_info of each first base in turn (Itanium C++ ABI, 2.9.5). */
static bool derives_from(const struct image *image, target_addr vtable, const char *mangled)
{
	target_addr type_info = image_word(image, vtable + VTABLE_TYPE_INFO);
	for (unsigned depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
		const char *name = name_by_rtti(image, type_info);
		if (!name || strcmp(name, mangled) == 0)
			return name != NULL;
		const char *kind = kind_of_type_info(image, type_info);
		if (strstr(kind, "__si_class"))
			type_info = image_word(image, type_info + TYPE_INFO_ONLY_BASE);
		else if (strstr(kind, "__vmi_class"))
			type_info = image_word(image, type_info + TYPE_INFO_FIRST_BASE);
		else
			break;
	}
	return false;
}

static const void *ask_class(struct catalog *catalog, const void *path, uint64_t vtable)
{
	g_autofree char *name = class_name(catalog->image, vtable);
	if (!name)
		return NULL;
	struct type *type = find_class(catalog, vtable, name);
	if (type->is_declaration && derives_from(catalog->image, vtable, "11QObjectData"))
		type = rules_qt_object_data(catalog, type->name) ?: type;
	return shape_intern(catalog, (struct shape){SHAPE_POINTEE, 0, type,
						    class_key(catalog, type), .path = path});
}

const struct shape *vtables_class(struct catalog *catalog, unsigned worker, target_addr vtable,
				  const struct hint *path)
{
	if (vtable % TARGET_WORD || vtable - TARGET_PAGE >= TARGET_ADDRESS_END ||
	    !modules_find(catalog->image->modules, vtable))
		return NULL;
	return catalog_ask(catalog, worker, ask_class, path, vtable);
}
