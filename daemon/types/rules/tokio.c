/*
 * The rule (see rules.h) for tokio's tasks. A task is a Cell<Future, Scheduler>, and all that point
 * to it know only the Header that it begins with. The header's vtable has a function
 * poll<Future, Scheduler>, whose name gives the type away.
 */
#include <string.h>

#include "types/dwarf_types.h"
#include "types/rules/stand_in.h"
#include "types/type_name.h"

#define TASKS "tokio::runtime::task::core::"

static const void *ask_task(struct catalog *catalog, const void *about, uint64_t poll)
{
	const struct shape *header = about;
	Dwarf_Die function;
	struct catalog_module *module = dwarf_types_function_at(catalog, poll, &function);
	const char *name = module ? dwarf_diename(&function) : NULL;
	if (!name || !g_str_has_prefix(name, "poll<"))
		return NULL;
	g_autofree char *raw = g_strconcat(TASKS "Cell", strchr(name, '<'), NULL);
	g_autofree char *cell = type_name_simplify(raw);
	g_autofree char *future = type_name_argument(cell, 0);
	struct type *type = dwarf_types_named(catalog, module, cell)[0];
	if (!type)
		return NULL;
	return shape_intern(catalog, (struct shape){SHAPE_SINGLE, 0, type,
						    catalog_text(catalog, TASKS "Cell<%s>", future),
						    .path = header->path});
}

/* The lead's fields only carry two offsets: of the vtable in a header, and of `poll` in that. */
static void follow_task(const struct container *task)
{
	const struct image *image = task->instance->image;
	const struct number *fields = task->slot->lead->fields;
	target_addr vtable = image_word(image, container_pointer(task) + fields[0].offset);
	target_addr poll = image_word(image, vtable + fields[1].offset);
	if (modules_find(image->modules, poll))
		container_own_object(task, catalog_ask(task->catalog, task->worker, ask_task,
						       task->slot->shape, poll));
}

static struct type *header_rule(struct catalog *catalog, struct type *header)
{
	struct member vtable, poll;
	if (!type_find(catalog, header, "vtable", &vtable) || vtable.type->kind != TYPE_POINTER ||
	    !type_find(catalog, vtable.type->target, "poll", &poll))
		return NULL;
	return type_lead(
		catalog, header,
		&(struct lead){SHAPE_SINGLE, .follow = follow_task,
			       .fields = {type_number(&vtable, 0), type_number(&poll, 0)}});
}

const struct rule rules_tokio[] = {
	{TASKS "Header", header_rule},
	{0},
};
