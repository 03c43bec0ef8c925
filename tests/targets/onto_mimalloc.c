/* Sends malloc to a mimalloc that was built not to take its place, as conda-forge's is. */
#include <malloc.h>
#include <stdlib.h>

void *mi_malloc(size_t size);
void *mi_calloc(size_t count, size_t size);
void *mi_realloc(void *block, size_t size);
void *mi_malloc_aligned(size_t size, size_t alignment);
size_t mi_usable_size(const void *block);
void mi_free(void *block);

void *malloc(size_t size)
{
	return mi_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return mi_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return mi_realloc(ptr, size);
}

void *memalign(size_t alignment, size_t size)
{
	return mi_malloc_aligned(size, alignment);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return mi_malloc_aligned(size, alignment);
}

size_t malloc_usable_size(void *ptr)
{
	return mi_usable_size(ptr);
}

void free(void *ptr)
{
	mi_free(ptr);
}
