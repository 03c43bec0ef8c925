/* From each version's DerivedConstants.h, rts/storage/{GC,TSO}.h and rts/IPE.h. */
#include "heap/ghc/versions.h"

#include <glib.h>

static const struct version versions[] = {
	{
		.major = 9,
		.minor = 0,
		.generation_size = 232,
		.threaded_generation_size = 384,
		.tso = {.size = 120,
			.why_blocked = 34,
			.block_info = 40,
			.capability = 72,
			.transaction = 80,
			.blocked_exceptions = 88,
			.blocking_queues = 96},
		.capability_weaks = 1160,
		.provenance = PROVENANCE_NONE,
	},
	{
		.major = 9,
		.minor = 6,
		.generation_size = 232,
		.threaded_generation_size = 368,
		.tso = {.size = 128,
			.why_blocked = 34,
			.block_info = 40,
			.capability = 72,
			.transaction = 80,
			.label = 88,
			.blocked_exceptions = 96,
			.blocking_queues = 104},
		.capability_weaks = 1176,
		.provenance = PROVENANCE_INLINE,
	},
	{
		.major = 9,
		.minor = 10,
		.generation_size = 232,
		.threaded_generation_size = 368,
		.tso = {.size = 136,
			.why_blocked = 40,
			.block_info = 48,
			.capability = 80,
			.transaction = 88,
			.label = 96,
			.blocked_exceptions = 104,
			.blocking_queues = 112},
		.capability_weaks = 1176,
		.provenance = PROVENANCE_SPLIT,
	},
};

const struct version *versions_find(unsigned major, unsigned minor)
{
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		if (versions[i].major == major && versions[i].minor == minor)
			return &versions[i];
	return NULL;
}
