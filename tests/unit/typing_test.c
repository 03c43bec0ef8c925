/* Spreading over heaps made by hand, with made-up types. */
#include "names/claims.h"
#include "names/propagate.h"
#include "tests/support/toy_heap.h"

enum {
	TYPES = 6,
	WORDS = 5,
	OBJECT_BYTES = WORDS * TARGET_WORD
};

struct bench {
	struct analysis *analysis;
	struct catalog *catalog;
	struct typing *typing;
	struct type *types[TYPES];
};

/* Type n has pointers in its first two words: to its like, and to type n + 1. */
static struct bench *set_up(struct toy_heap *toy, unsigned jobs)
{
	struct bench *bench = testing_defer(g_free, g_new0(struct bench, 1));
	bench->analysis = toy_heap_analyse(toy, jobs);
	struct catalog *catalog = testing_defer((GDestroyNotify)catalog_destroy,
						catalog_create(bench->analysis->pool, NULL));
	catalog->image = bench->analysis->image;
	for (unsigned i = 0; i < TYPES; i++)
		bench->types[i] =
			type_struct(catalog, catalog_text(catalog, "type%u", i), OBJECT_BYTES);
	for (unsigned i = 0; i < TYPES; i++) {
		struct member members[] = {
			{"same", type_pointer(catalog, bench->types[i], NULL, NULL), .offset = 0},
			{"other", type_pointer(catalog, bench->types[(i + 1) % TYPES], NULL, NULL),
			 .offset = TARGET_WORD},
		};
		type_set_members(catalog, bench->types[i], members, G_N_ELEMENTS(members));
	}
	bench->catalog = catalog;
	bench->typing =
		testing_defer((GDestroyNotify)typing_destroy, typing_create(bench->analysis->pool));
	typing_reset(bench->typing, catalog, bench->analysis->graph);
	return bench;
}

static void claim(struct bench *bench, target_addr address, unsigned type,
		  enum claim_evidence evidence)
{
	claims_make(&bench->typing->per_worker[0], heap_find(bench->analysis->heap, address),
		    shape_intern(bench->catalog, (struct shape){.type = bench->types[type]}),
		    evidence, (struct elements){0});
}

static const char *name_at(const struct bench *bench, target_addr address)
{
	uint32_t state = bench->typing->states[heap_find(bench->analysis->heap, address)];
	const struct shape *shape = typing_typed_shape(bench->typing, state);
	return shape ? shape->type->name : "none";
}

TEST(the_better_evidence_wins_and_a_tie_gives_no_type)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr outranked = toy_heap_allocate(toy, OBJECT_BYTES),
		    tied = toy_heap_allocate(toy, OBJECT_BYTES);
	struct bench *bench = set_up(toy, 1);
	claim(bench, outranked, 0, BY_LOOSE_POINTER);
	claim(bench, tied, 0, BY_POINTER);
	propagate_claims(bench->typing);
	claim(bench, outranked, 1, BY_POINTER);
	claim(bench, tied, 1, BY_POINTER);
	propagate_claims(bench->typing);
	assert_string_equal(name_at(bench, outranked), "type1");
	assert_string_equal(name_at(bench, tied), "none");
}

TEST(an_object_refutes_a_type_by_its_size_or_by_its_fields)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr small = toy_heap_allocate(toy, 24), text = toy_heap_allocate(toy, OBJECT_BYTES);
	target_addr slab = toy_heap_allocate(toy, 4008);
	toy_heap_store(toy, text, load_u64("not a pointer"));
	struct bench *bench = set_up(toy, 1);
	claim(bench, small, 0, BY_POINTER);
	claim(bench, text, 0, BY_POINTER);
	claim(bench, slab, 0, BY_POINTER);
	propagate_claims(bench->typing);
	assert_string_equal(name_at(bench, small), "none");
	assert_string_equal(name_at(bench, text), "none");
	assert_string_equal(name_at(bench, slab), "none");
}

/* Random pointers make claims disagree all over the heap, and in levels wide enough to share. */
TEST(any_number_of_workers_settles_disputes_alike)
{
	enum {
		OBJECTS = 140000,
		SEEDS = 5000
	};
	struct toy_heap *toy = toy_heap_create(64 * (size_t)OBJECTS);
	g_autoptr(GRand) random = g_rand_new_with_seed(10);
	g_autofree target_addr *objects = g_new(target_addr, OBJECTS);
	for (unsigned i = 0; i < OBJECTS; i++)
		objects[i] = toy_heap_allocate(toy, i % 16 ? OBJECT_BYTES : 24);
	for (unsigned i = 0; i < 2 * OBJECTS; i++)
		if (g_rand_int_range(random, 0, 4))
			toy_heap_store(toy, objects[i / 2] + (uint64_t)(i % 2) * TARGET_WORD,
				       objects[g_rand_int_range(random, 0, OBJECTS)] +
					       (i % 50 ? 0 : TARGET_WORD));
	struct bench *benches[] = {set_up(toy, 1), set_up(toy, 4)};
	for (size_t k = 0; k < G_N_ELEMENTS(benches); k++) {
		for (unsigned i = 0; i < SEEDS; i++)
			claim(benches[k], objects[(size_t)i * (OBJECTS / SEEDS) + 1], i % TYPES,
			      BY_POINTER);
		propagate_claims(benches[k]->typing);
	}
	unsigned named = 0;
	for (unsigned i = 0; i < OBJECTS; i++) {
		assert_string_equal(name_at(benches[0], objects[i]),
				    name_at(benches[1], objects[i]));
		named += name_at(benches[0], objects[i])[0] == 't';
	}
	assert_in_range(named, 2 * SEEDS, OBJECTS - SEEDS);
}
