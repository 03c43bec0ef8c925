#include "holders/trust.h"

uint64_t trust_fold_offset(const struct names *names, const struct heap *heap, object_id id,
			   uint64_t offset)
{
	return trust_is_block(names, heap, id) ? UINT64_MAX : names_fold_offset(names, id, offset);
}

void trust_append_field(const struct names *names, const struct heap *heap, object_id id,
			target_addr slot, GString *text)
{
	if (trust_is_block(names, heap, id))
		g_string_append(text, "[]");
	else
		names_append_field(names, id, slot, text);
}
