/*
 * A library with a malloc of its own, as Apache Arrow has: tests/prepare/allocators.sh links one in
 * and hides it. The ledger program takes some of its blocks from here.
 */
#include <malloc.h>
#include <stdlib.h>

void *pool_allocate(size_t size, size_t *usable);

void *pool_allocate(size_t size, size_t *usable)
{
	/* So that its caches have something in them. */
	void *volatile spare = malloc(size + 100);
	void *block = calloc(1, size);
	free(spare);
	*usable = malloc_usable_size(block);
	return block;
}
