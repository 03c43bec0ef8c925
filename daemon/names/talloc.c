#include "names/talloc.h"

#include <string.h>

#include "image/symbols.h"
#include "names/claims.h"
#include "names/pools/sightings.h"
#include "types/dwarf_types.h"
#include "types/rules/stand_in.h"

/* In talloc.c, from release 2.1.4 on. The program's data follows. */
struct chunk {
	uint32_t flags;
	target_addr next, prev, parent, child, refs, destructor, name;
	uint64_t size;
	target_addr limit, pool, padding;
};

enum {
	CHUNK_IS_FREE = 1,
	CHUNK_IS_POOL = 4,
	CHUNK_ALIGNMENT = 16,
	POOL_HEADER =
		32, /* before the pool's own chunk; it begins with the end of what is in use */
	MAX_NAME = 256,
};

/* What a chunk holds. */
enum payload {
	PAYLOAD_UNKNOWN,
	PAYLOAD_TEXT,
	PAYLOAD_ONE,
	PAYLOAD_SEVERAL,
};

static const void *ask_struct(struct catalog *catalog, const void *about G_GNUC_UNUSED,
			      uint64_t name)
{
	static const char tag[] = "struct ";
	const char *text = image_string(catalog->image, name, MAX_NAME);
	struct type *type =
		dwarf_types_named(catalog, catalog_module_at(catalog, name),
				  g_str_has_prefix(text, tag) ? text + strlen(tag) : text)[0];
	return type && type_is_record(type) && type->size ? type : NULL;
}

/* `detail` has the address of the name, if that is a constant, and below it the payload. */
static const void *ask_shape(struct catalog *catalog, const void *about, uint64_t detail)
{
	struct type *held = (struct type *)about, *any = rules_void_pointer(catalog);
	enum payload payload = detail % 4;
	const char *key =
		catalog_text(catalog, "%s",
			     payload == PAYLOAD_TEXT ? "char[n]"
			     : detail / 4 ? image_string(catalog->image, detail / 4, MAX_NAME)
					  : "talloc chunk");
	if (payload == PAYLOAD_UNKNOWN)
		held = rules_unknown_words(catalog, 0);
	else if (payload == PAYLOAD_TEXT)
		held = type_void(catalog);
	else if (payload == PAYLOAD_SEVERAL)
		held = type_array(catalog, held, 0);
	struct member members[] = {
		{"next", any, .offset = offsetof(struct chunk, next)},
		{"prev", any, .offset = offsetof(struct chunk, prev)},
		{"parent", any, .offset = offsetof(struct chunk, parent)},
		{"child", any, .offset = offsetof(struct chunk, child)},
		{"refs", any, .offset = offsetof(struct chunk, refs)},
		{.type = held, .offset = sizeof(struct chunk)},
	};
	struct type *type = type_struct(catalog, NULL, sizeof(struct chunk) + held->size);
	type->name = key;
	type_set_members(catalog, type, members, G_N_ELEMENTS(members));
	return shape_intern(catalog, (struct shape){SHAPE_SINGLE, 0, type, .key = key});
}

static bool is_constant(const struct image *image, target_addr name)
{
	const struct mapping *mapping = image_find_mapping(image, name);
	const char *text = image_string(image, name, MAX_NAME);
	return mapping && !mapping->writable && modules_find(image->modules, name) && text && *text;
}

static bool links_back(const struct image *image, target_addr link, size_t back, target_addr chunk)
{
	return !link || image_word(image, link + back) == chunk;
}

/* NULL if no chunk is there. */
static const struct shape *shape_of_chunk(struct typing_worker *local, target_addr address,
					  const struct chunk *chunk)
{
	const struct image *image = local->catalog->image;
	if (chunk->flags & CHUNK_IS_FREE ||
	    !links_back(image, chunk->next, offsetof(struct chunk, prev), address) ||
	    !links_back(image, chunk->prev, offsetof(struct chunk, next), address) ||
	    !links_back(image, chunk->child, offsetof(struct chunk, parent), address))
		return NULL;
	if (chunk->name == address + sizeof(*chunk))
		return catalog_ask(local->catalog, local->worker, ask_shape, NULL, PAYLOAD_TEXT);
	if (!is_constant(image, chunk->name))
		return chunk->next || chunk->prev || chunk->child
			       ? catalog_ask(local->catalog, local->worker, ask_shape, NULL,
					     PAYLOAD_UNKNOWN)
			       : NULL;
	const struct type *type =
		catalog_ask(local->catalog, local->worker, ask_struct, NULL, chunk->name);
	enum payload payload = !type || chunk->size % type->size ? PAYLOAD_UNKNOWN
			       : chunk->size == type->size       ? PAYLOAD_ONE
								 : PAYLOAD_SEVERAL;
	return catalog_ask(local->catalog, local->worker, ask_shape, type,
			   chunk->name * 4 + payload);
}

/* What talloc_pool() allocates has chunks inside, each of which points to its start. */
static void sight_members(struct typing_worker *local, object_id id)
{
	const struct heap *heap = local->typing->graph->heap;
	target_addr pool = heap_address(heap, id), end = image_word(heap->image, pool);
	struct chunk chunk;
	if (end - pool > heap_size(heap, id) ||
	    !(image_word(heap->image, pool + POOL_HEADER) & CHUNK_IS_POOL))
		return;
	for (target_addr at = pool + POOL_HEADER + sizeof(chunk);
	     at + sizeof(chunk) <= end && image_read(heap->image, at, &chunk, sizeof(chunk));
	     at += CHUNK_ALIGNMENT)
		if (chunk.pool == pool && chunk.size <= end - at - sizeof(chunk))
			sightings_add_recognised(local, id,
						 range_at(at, sizeof(chunk) + chunk.size),
						 shape_of_chunk(local, at, &chunk));
}

static void claim_chunk(void *context G_GNUC_UNUSED, struct typing_worker *local, object_id id)
{
	const struct heap *heap = local->typing->graph->heap;
	target_addr address = heap_address(heap, id);
	struct chunk chunk;
	if (heap_size(heap, id) >= sizeof(chunk) &&
	    image_read(heap->image, address, &chunk, sizeof(chunk)) &&
	    chunk.size <= heap_size(heap, id) &&
	    range_has(heap_requests(heap, id).possible, sizeof(chunk) + chunk.size))
		claims_recognise(local, id, shape_of_chunk(local, address, &chunk));
	else if (heap_size(heap, id) >= POOL_MIN_SIZE)
		sight_members(local, id);
}

void talloc_claim_chunks(struct typing *typing)
{
	if (symbols_find_module(typing->catalog->image->modules, "talloc_named_const"))
		typing_each_unnamed(typing, UNNAMED_ALL, claim_chunk, NULL);
}
