#include "stub/scratch.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	LEAST_CHUNK = 1 << 20,
	ALIGNMENT = 16,
	MAX_LINE = 400,
};

struct chunk {
	struct chunk *older;
	size_t size, used;
};

static struct chunk *newest;

static struct chunk *add_chunk(size_t size)
{
	size = page_ceiling(MAX(size, LEAST_CHUNK));
	struct chunk *chunk =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (chunk == MAP_FAILED)
		return NULL;
	/* This also keeps the kernel from merging it with a mapping of the target's. */
	if (madvise(chunk, size, MADV_DONTFORK) < 0) {
		munmap(chunk, size);
		return NULL;
	}
	*chunk = (struct chunk){newest, size, sizeof(*chunk)};
	newest = chunk;
	return chunk;
}

static void *allocate(size_t size, size_t alignment)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	struct chunk *chunk = newest;
	if (!chunk || roundup(chunk->used, alignment) + size > chunk->size)
		chunk = add_chunk(size + PAGE_BYTES);
	if (!chunk)
		return NULL;
	size_t offset = roundup(chunk->used, alignment);
	chunk->used = offset + size;
	return (char *)chunk + offset;
}

void *scratch_alloc(size_t size)
{
	return allocate(size, ALIGNMENT);
}

void *scratch_alloc_pages(size_t size)
{
	return allocate(size, PAGE_BYTES);
}

char *scratch_copy_text(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = scratch_alloc(size);
	return copy ? memcpy(copy, text, size) : NULL;
}

char *scratch_format(const char *format, ...)
{
	char line[MAX_LINE];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	return scratch_copy_text(line);
}

void *scratch_messages(size_t count, const void *initial, size_t size)
{
	void **pointers = scratch_alloc(count * (sizeof(*pointers) + size));
	if (!pointers)
		return NULL;
	char *messages = (char *)(pointers + count);
	for (size_t i = 0; i < count; i++)
		pointers[i] = memcpy(messages + i * size, initial, size);
	return pointers;
}

void scratch_release(void)
{
	while (newest) {
		struct chunk *chunk = newest;
		newest = chunk->older;
		munmap(chunk, chunk->size);
	}
}

void scratch_forget(void)
{
	newest = NULL;
}

bool scratch_holds(target_addr address)
{
	for (const struct chunk *chunk = newest; chunk; chunk = chunk->older)
		if (address - (uintptr_t)chunk < chunk->size)
			return true;
	return false;
}

uint64_t scratch_mapped_bytes(void)
{
	uint64_t bytes = 0;
	for (const struct chunk *chunk = newest; chunk; chunk = chunk->older)
		bytes += chunk->size;
	return bytes;
}

void *scratch_append(void *items_pointer, size_t *count, size_t *capacity, size_t size)
{
	char *items;
	memcpy(&items, items_pointer, sizeof(items));
	if (*count == *capacity) {
		size_t larger = MAX(64, 2 * *capacity);
		char *moved = scratch_alloc(larger * size);
		if (!moved)
			return NULL;
		if (items)
			memcpy(moved, items, *count * size);
		items = moved;
		memcpy(items_pointer, &items, sizeof(items));
		*capacity = larger;
	}
	return memset(items + (*count)++ * size, 0, size);
}
