#include "base/big_array.h"

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/address.h"
#include "base/page_cache.h"
#include "base/room.h"
#include "base/spill.h"

enum {
	/*
	 * Less than this stays on small pages, as clearing a huge one would dominate a small
	 * census. It is never spilled either.
	 */
	SMALL_ARRAY = 1 << 20,
	/* A scattered array leaves this share of its size for the smaller ones of its phase. */
	COMPANIONS_SHARE = 8,
};

/* Apart from struct big_array, since those may be moved. */
struct big_array_backing {
	GList link;
	uint8_t *data;
	size_t capacity;
	struct spill_file *file; /* NULL if it is memory */
};

G_LOCK_DEFINE_STATIC(in_memory);
static GQueue in_memory; /* of backings, in the order in which they would be spilled */

static atomic_uint_fast64_t total;
static atomic_int_fast64_t spare = INT64_MAX / 2;
static atomic_bool is_spilling;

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

/* Makes it the last to be spilled. */
static void enlist(struct big_array_backing *backing)
{
	G_LOCK(in_memory);
	if (backing->link.data)
		g_queue_unlink(&in_memory, &backing->link);
	backing->link.data = backing->file || !backing->data ? NULL : backing;
	if (backing->link.data)
		g_queue_push_tail_link(&in_memory, &backing->link);
	G_UNLOCK(in_memory);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Frees each part once it is written, so that this needs no more room. */
static void move_to_file(struct big_array_backing *backing, struct spill_file *file)
{
	GError *error = NULL;
	for (size_t done = 0; done < backing->capacity; done += HUGE_PAGE) {
		uint8_t *part = backing->data + done;
		size_t size = MIN(backing->capacity - done, HUGE_PAGE);
		if (!is_zero(part, size) && !spill_file_write(file, done, part, size, &error))
			spill_give_up(error);
		madvise(part, size, MADV_DONTNEED);
	}
	spare += (int64_t)backing->capacity;
	backing->file = file;
	enlist(backing);
}

/* False if there is none left to spill, or no file can be had. */
static bool spill_oldest(void)
{
	GList *link = in_memory.head;
	while (link && ((struct big_array_backing *)link->data)->capacity <= SMALL_ARRAY)
		link = link->next;
	struct big_array_backing *backing = link ? link->data : NULL;
	struct spill_file *file =
		backing ? spill_file_create(backing->capacity, SPILL_SOLID, NULL) : NULL;
	if (!file)
		return false;
	move_to_file(backing, file);
	GError *error = NULL;
	if (!spill_file_move(file, backing->data, &error))
		spill_give_up(error);
	return true;
}

void big_array_spill_all(void)
{
	is_spilling = true;
	while (spill_oldest())
		;
}

bool big_array_is_spilling(void)
{
	return is_spilling;
}

uint64_t big_array_measure_room(void)
{
	int64_t room = (int64_t)room_left_for_memory();
	G_LOCK(in_memory);
	for (GList *link = in_memory.head; link; link = link->next) {
		const struct big_array_backing *backing = link->data;
		room -= (int64_t)(backing->capacity -
				  page_cache_resident(backing->data, backing->capacity));
	}
	G_UNLOCK(in_memory);
	spare = room;
	return MAX(room, 0);
}

static void grow_in_memory(struct big_array_backing *backing, size_t capacity)
{
	void *data = big_array_map(capacity);
	/* Onto a place that is aligned, so that huge pages move whole. */
	if (!data || (backing->data && mremap(backing->data, backing->capacity, capacity,
					      MREMAP_MAYMOVE | MREMAP_FIXED, data) == MAP_FAILED))
		g_error("cannot get %zu bytes of memory: %s", capacity, g_strerror(errno));
	if (capacity > SMALL_ARRAY)
		madvise(data, capacity, MADV_HUGEPAGE);
	spare -= (int64_t)(capacity - backing->capacity);
	backing->data = data;
	enlist(backing);
}

/*
 * False if no file can be had and the arrays are not known to need one. Then the estimates of
 * analysis.c decide whether the work goes on.
 */
static bool grow_in_file(struct big_array_backing *backing, size_t capacity)
{
	g_autoptr(GError) error = NULL;
	if (backing->file) {
		if (!spill_file_grow(backing->file, capacity, &error))
			spill_give_up(error);
	} else {
		struct spill_file *file = spill_file_create(capacity, SPILL_SOLID, &error);
		if (!file && is_spilling)
			spill_give_up(error);
		if (!file)
			return false;
		move_to_file(backing, file);
		if (backing->data)
			munmap(backing->data, backing->capacity);
	}
	backing->data = spill_file_bytes(backing->file);
	return true;
}

static void grow(struct big_array *array, size_t capacity, bool in_file)
{
	struct big_array_backing *backing = array->backing ?: g_new0(struct big_array_backing, 1);
	in_file = backing->file || (in_file && capacity > SMALL_ARRAY);
	if (!in_file || !grow_in_file(backing, capacity))
		grow_in_memory(backing, capacity);
	total += capacity - backing->capacity;
	backing->capacity = capacity;
	*array = (struct big_array){backing->data, capacity, backing};
}

static size_t round_capacity(size_t size)
{
	return align_up(size, size > SMALL_ARRAY ? HUGE_PAGE : TARGET_PAGE);
}

void *big_array_reserve(struct big_array *array, size_t size)
{
	if (size <= array->capacity && array->data)
		return array->data;
	size_t capacity = round_capacity(MAX(size + size / 8 + 1, 2 * array->capacity));
	grow(array, capacity, is_spilling || (int64_t)(capacity - array->capacity) > spare);
	return array->data;
}

/* Spills older arrays until that much is spare, unless even all of them would not do. */
static bool free_memory(int64_t bytes)
{
	int64_t within_reach = spare;
	for (GList *link = in_memory.head; link && bytes > within_reach; link = link->next) {
		size_t capacity = ((struct big_array_backing *)link->data)->capacity;
		within_reach += capacity > SMALL_ARRAY ? (int64_t)capacity : 0;
	}
	while (bytes > spare && bytes <= within_reach && spill_oldest())
		;
	return bytes <= spare;
}

/* Returns whether its pages are fresh, and so zero. */
static bool renew_scattered(struct big_array *array, size_t size)
{
	if (size <= array->capacity && array->data && !array->backing->file) {
		enlist(array->backing);
		return false;
	}
	big_array_release(array);
	size_t roomy = round_capacity(size + size / COMPANIONS_SHARE + 1);
	bool fits = roomy <= SMALL_ARRAY || free_memory((int64_t)roomy);
	grow(array, is_spilling ? round_capacity(size + 1) : roomy, !fits);
	return true;
}

void *big_array_scattered(struct big_array *array, size_t size)
{
	renew_scattered(array, size);
	return array->data;
}

void *big_array_zeroed(struct big_array *array, size_t size)
{
	return renew_scattered(array, size) ? array->data : memset(array->data, 0, size);
}

void big_array_trim(struct big_array *array, size_t size)
{
	size_t capacity = round_capacity(MAX(size + size / 4, SMALL_ARRAY));
	if (capacity >= array->capacity || array->backing->file)
		return;
	munmap((uint8_t *)array->data + capacity, array->capacity - capacity);
	total -= array->capacity - capacity;
	spare += (int64_t)(array->capacity - capacity);
	array->capacity = array->backing->capacity = capacity;
}

void big_array_release(struct big_array *array)
{
	struct big_array_backing *backing = array->backing;
	if (!backing)
		return;
	backing->data = NULL;
	enlist(backing);
	if (backing->file) {
		spill_file_destroy(backing->file);
	} else {
		munmap(array->data, array->capacity);
		spare += (int64_t)array->capacity;
	}
	total -= array->capacity;
	g_clear_pointer(&array->backing, g_free);
	array->data = NULL;
	array->capacity = 0;
}

uint64_t big_array_total(void)
{
	return total;
}
