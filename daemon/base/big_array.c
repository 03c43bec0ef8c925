#include "base/big_array.h"

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/address.h"

/* Less than this stays on small pages: clearing a huge one would dominate a small census. */
enum {
	SMALL_ARRAY = 1 << 20
};

static atomic_uint_fast64_t total;

void *big_array_map(size_t size)
{
	uint8_t *mapped = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mapped == MAP_FAILED)
		return NULL;
	size_t slack = align_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
	if (slack)
		munmap(mapped, slack);
	munmap(mapped + slack + size, HUGE_PAGE - slack);
	return mapped + slack;
}

static void grow(struct big_array *array, size_t capacity)
{
	void *data = big_array_map(capacity);
	/* Onto a place that is aligned, so that huge pages move whole. */
	if (!data || (array->data && mremap(array->data, array->capacity, capacity,
					    MREMAP_MAYMOVE | MREMAP_FIXED, data) == MAP_FAILED))
		g_error("cannot get %zu bytes of memory: %s", capacity, g_strerror(errno));
	if (capacity > SMALL_ARRAY)
		madvise(data, capacity, MADV_HUGEPAGE);
	total += capacity - array->capacity;
	*array = (struct big_array){data, capacity};
}

static size_t round_capacity(size_t size)
{
	return align_up(size, size > SMALL_ARRAY ? HUGE_PAGE : TARGET_PAGE);
}

void *big_array_reserve(struct big_array *array, size_t size)
{
	if (size > array->capacity || !array->data)
		grow(array, round_capacity(MAX(size + size / 8 + 1, 2 * array->capacity)));
	return array->data;
}

void *big_array_zeroed(struct big_array *array, size_t size)
{
	if (size <= array->capacity && array->data)
		return memset(array->data, 0, size);
	big_array_release(array);
	return big_array_reserve(array, size);
}

void big_array_trim(struct big_array *array, size_t size)
{
	size_t capacity = round_capacity(MAX(size + size / 4, SMALL_ARRAY));
	if (capacity >= array->capacity)
		return;
	munmap((uint8_t *)array->data + capacity, array->capacity - capacity);
	total -= array->capacity - capacity;
	array->capacity = capacity;
}

void big_array_release(struct big_array *array)
{
	if (array->data)
		munmap(array->data, array->capacity);
	total -= array->capacity;
	*array = (struct big_array){0};
}

uint64_t big_array_total(void)
{
	return total;
}
