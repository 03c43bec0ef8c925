/* A base block has no class, and says so with the number of classes: that tells the build. */
#include "heap/jemalloc/internal.h"

static const struct version versions[] = {
	{.class_shift = 20, .has_split_cache = true}, /* 5.3 */
	{.class_shift = 18, .has_split_cache = false},
};

static void compute_sizes(struct jemalloc *jemalloc, uint64_t quantum)
{
	uint64_t size = TARGET_WORD;
	for (unsigned i = 0; i < jemalloc->class_count; i++) {
		jemalloc->class_sizes[i] = size;
		uint64_t doubling = UINT64_C(1) << (63 - __builtin_clzll(size));
		size += size < quantum ? size : MAX(quantum, doubling / CLASSES_PER_DOUBLING);
	}
}

bool classes_learn(struct jemalloc *jemalloc, uint64_t bits)
{
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
		unsigned count = (bits >> versions[i].class_shift) % (1 << EDATA_CLASS_BITS);
		if (count != CLASS_COUNT_QUANTUM_16 && count != CLASS_COUNT_QUANTUM_8)
			continue;
		jemalloc->version = &versions[i];
		jemalloc->class_count = count;
		compute_sizes(jemalloc, count == CLASS_COUNT_QUANTUM_16 ? 16 : 8);
		return true;
	}
	return false;
}
