/* Where the structures begin that no root reaches. */
#pragma once

#include "names/names.h"

struct lost_head {
	object_id id;
	bool is_in_cycle;
};

/*
 * The fewest objects that together reach all lost ones: each that no other lost object points to,
 * and one of each cycle that nothing outside it points to. Of a cycle it is the best named, so that
 * cycles of one kind have heads of one key.
 */
GArray *lost_find_heads(const struct graph *graph, const struct names *names,
			const struct keys *keys);

/* "lost packet", or with the fields that close a short cycle, "lost cycle of a.b and b.a". */
void lost_append_head(const struct graph *graph, const struct names *names, const struct keys *keys,
		      struct lost_head head, GString *text);
