#include "types/hints/shipped.h"

#include <string.h>

#include "types/hints/apply.h"

static const struct shipped {
	const char *program, *text;
} files[] = {
#include "hints/shipped.inc"
};

/* Parsed once, and kept as long as the daemon runs. */
static const struct hint *hints_of(size_t index)
{
	static struct hint *parsed[G_N_ELEMENTS(files)];
	const struct shipped *file = &files[index];
	if (g_once_init_enter(&parsed[index]))
		g_once_init_leave(&parsed[index],
				  hints_parse(file->program, file->text, strlen(file->text), NULL));
	return parsed[index];
}

/* A quick test that reads no library's debug information: the program has one of their structs. */
static bool may_match(struct catalog *catalog, const struct hint *hints)
{
	const struct dwarf_index *program = catalog_index(catalog, catalog->modules->pdata[0]);
	FOR_EACH_POINTER (const struct hint, hint, hints->next)
		if (dwarf_index_definitions(program, hint->owner))
			return true;
	return false;
}

void shipped_choose(struct catalog *catalog)
{
	if (catalog->has_chosen_shipped)
		return;
	catalog->has_chosen_shipped = true;
	for (size_t i = 0; i < G_N_ELEMENTS(files) && catalog->modules->len; i++) {
		if (may_match(catalog, hints_of(i)) && hints_adopt_shipped(catalog, hints_of(i))) {
			catalog->shipped_for = files[i].program;
			return;
		}
	}
}
