/*
 * Collects the roots under their names, so that each name is made once however many goroutines or
 * elements it stands for.
 */
#include "heap/go/internal.h"

struct go_holder *go_roots_add_holder(struct go *go, enum go_standing standing, const char *format,
				      ...)
{
	struct go_holder *holder = g_new(struct go_holder, 1);
	*holder = (struct go_holder){.name = FORMATTED(format),
				     .standing = standing,
				     .values = ARRAY_OF(struct go_value)};
	g_ptr_array_add(go->holders, holder);
	return holder;
}

void go_roots_destroy_holder(void *data)
{
	struct go_holder *holder = data;
	g_free(holder->name);
	g_array_unref(holder->values);
	g_free(holder);
}

void go_roots_add(struct go_holder *holder, target_addr pointer, target_addr type_word)
{
	struct go_value value = {pointer, type_word};
	g_array_append_val(holder->values, value);
}

void go_roots_report(const struct reading *reading, struct root_sink *sink)
{
	const struct go *go = reading->state;
	for (enum go_standing standing = 0; standing < GO_STANDINGS; standing++)
		FOR_EACH_POINTER (const struct go_holder, holder, go->holders)
			if (holder->standing == standing)
				FOR_EACH_IN (const struct go_value, value, holder->values)
					(standing == GO_GLOBAL ? sink->add : sink->add_local)(
						sink, holder->name, value->pointer);
}
