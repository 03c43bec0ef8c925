#include "heap/python/layout.h"

#include <glib.h>

static const struct python_layout layouts[] = {
	{
		.minor = 11,
		.values = VALUES_BESIDE_DICT,
		.type_qualified_name = 864,
		.type_shared_keys = 872,
		.ascii_size = 48,
		.compact_size = 72,
		.string_utf8 = 56,
		.frame_code = 32,
		.frame_previous = 48,
		.thread_id = 152,
		.thread_stack_chunk = 296,
		.thread_stack_top = 304,
		.thread_frame = 56,
		.cframe_frame = 8,
	},
	{
		.minor = 12,
		.values = VALUES_TAGGED_AS_DICT,
		.type_qualified_name = 872,
		.type_shared_keys = 880,
		.ascii_size = 40,
		.compact_size = 56,
		.string_utf8 = 48,
		.frame_code = 0,
		.frame_previous = 8,
		.thread_id = 136,
		.thread_stack_chunk = 232,
		.thread_stack_top = 240,
		.thread_frame = 56,
		.cframe_frame = 0,
	},
	{
		.minor = 13,
		.values = VALUES_INLINE,
		.values_header = 8,
		.type_qualified_name = 872,
		.type_shared_keys = 880,
		.ascii_size = 40,
		.compact_size = 56,
		.string_utf8 = 48,
		.frame_code = 0,
		.frame_previous = 8,
		.thread_id = 152,
		.thread_stack_chunk = 232,
		.thread_stack_top = 240,
		.thread_frame = 72,
		.cframe_frame = -1,
	},
};

const struct python_layout *layout_of_python(unsigned minor)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (layouts[i].minor == minor)
			return &layouts[i];
	return NULL;
}
