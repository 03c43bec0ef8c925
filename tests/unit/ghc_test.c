/* The reader of GHC's heap, on images that no runtime would be caught in at will. */
#include "census/group_by.h"
#include "heap/ghc/z_code.h"
#include "tests/support/toy_haskell.h"

static struct toy_haskell *create_toy(unsigned megablocks)
{
	return testing_defer((GDestroyNotify)toy_haskell_destroy, toy_haskell_create(megablocks));
}

static struct analysis *analyse(struct toy_haskell *toy, unsigned jobs)
{
	struct analysis *analysis = analysis_create(&(struct analysis_options){.jobs = jobs}, NULL);
	toy_haskell_analyse(toy, testing_defer((GDestroyNotify)analysis_destroy, analysis));
	return analysis;
}

static uint64_t count_of(struct analysis *analysis, const char *field, const char *key)
{
	struct group_by by;
	assert_true(group_by_parse(field, &by, NULL));
	OWNED(census) census = group_by_run(&by, analysis, NULL);
	for (size_t i = 0; i < census->rows->len; i++)
		if (g_str_equal(census_row(census, i)->key, key))
			return census_row(census, i)->count;
	return 0;
}

static target_addr constructor(struct toy_haskell *toy, const char *name, uint32_t pointers,
			       uint32_t others)
{
	return toy_haskell_table(toy, TOY_CONSTR, toy_haskell_layout(pointers, others), name);
}

TEST(workers_share_a_graph_and_count_each_closure_once)
{
	enum {
		NODES = 100000
	};
	struct toy_haskell *toy = create_toy(4);
	target_addr node = constructor(toy, "main:M.Node", 3, 0);
	g_autofree target_addr *nodes = g_new(target_addr, 2 * NODES + 1);
	/* A tree, with a third pointer that makes the workers meet. */
	for (size_t i = 2 * NODES + 1; i--;)
		nodes[i] = i >= NODES ? toy_haskell_nil()
				      : toy_haskell_allocate(
						toy,
						TOY_WORDS(node, nodes[2 * i + 1], nodes[2 * i + 2],
							  nodes[i + 1 + i * 7919 % NODES])) +
						1;
	toy_haskell_add_root(toy, nodes[0]);
	for (unsigned jobs = 1; jobs <= 4; jobs += 3) {
		struct analysis *analysis = analyse(toy, jobs);
		assert_int_equal(count_of(analysis, "type", "main:M:Node"), NODES);
		const struct memory_split *memory = &analysis->memory;
		assert_int_equal(memory->allocated, NODES * 32);
		assert_int_equal(memory->allocator_overhead, 4 * (16 << 10));
		assert_int_equal(memory->allocated + memory->allocator_overhead +
					 memory->allocator_free,
				 4 << 20);
	}
}

TEST(what_a_collection_would_drop_is_not_counted)
{
	struct toy_haskell *toy = create_toy(1);
	target_addr box = constructor(toy, "ghc-prim:GHC.Types.I#", 0, 1);
	target_addr small = toy_haskell_allocate(toy, TOY_WORDS(box, 255));
	target_addr large = toy_haskell_allocate(toy, TOY_WORDS(box, 256));
	target_addr updated = toy_haskell_allocate(
		toy, TOY_WORDS(toy_haskell_table(toy, TOY_BLACKHOLE, 1, NULL), large + 1));
	target_addr passed_on = toy_haskell_allocate(
		toy, TOY_WORDS(toy_haskell_table(toy, TOY_IND, 1, NULL), updated));
	toy_haskell_add_root(
		toy, toy_haskell_allocate(toy, TOY_WORDS(constructor(toy, "main:M.Pair", 2, 0),
							 small + 1, passed_on)));

	struct analysis *analysis = analyse(toy, 1);
	assert_int_equal(analysis->memory.objects, 2);
	assert_int_equal(count_of(analysis, "type2",
				  "main:M:Pair[ghc-prim:GHC.Types:I#,ghc-prim:GHC.Types:I#]"),
			 1);
}

TEST(a_weak_pointer_s_value_lives_as_long_as_its_key)
{
	struct toy_haskell *toy = create_toy(1);
	target_addr weak = toy_haskell_table(toy, TOY_WEAK, 1, NULL), nil = toy_haskell_nil();
	target_addr alive = constructor(toy, "main:M.Alive", 0, 1),
		    dead = constructor(toy, "main:M.Dead", 0, 1);
	target_addr chain[4];
	for (size_t i = 0; i < G_N_ELEMENTS(chain); i++)
		chain[i] = toy_haskell_allocate(toy, TOY_WORDS(alive, i));
	toy_haskell_add_root(toy, chain[0]);
	/* In neither the chain's order nor its reverse. */
	for (size_t i = 1; i <= 3; i++)
		toy_haskell_add_root(
			toy, toy_haskell_allocate(toy, TOY_WORDS(weak, nil, chain[i % 3],
								 chain[i % 3 + 1], nil, 0)));
	target_addr key = toy_haskell_allocate(toy, TOY_WORDS(dead, 0)),
		    value = toy_haskell_allocate(toy, TOY_WORDS(dead, 1));
	target_addr finalizer =
		toy_haskell_allocate(toy, TOY_WORDS(toy_haskell_table(toy, TOY_FUN, 1, NULL), nil));
	toy_haskell_add_root(
		toy, toy_haskell_allocate(toy, TOY_WORDS(weak, nil, key, value, finalizer, 0)));

	struct analysis *analysis = analyse(toy, 1);
	assert_int_equal(count_of(analysis, "type", "main:M:Alive"), 4);
	assert_int_equal(count_of(analysis, "type", "main:M:Dead"), 0);
	assert_int_equal(count_of(analysis, "type", "FUN"), 1);
}

TEST(a_pointer_to_no_closure_makes_the_census_partial)
{
	struct toy_haskell *toy = create_toy(1);
	target_addr junk = toy_haskell_allocate(toy, TOY_WORDS(12345, 0));
	toy_haskell_add_root(
		toy,
		toy_haskell_allocate(toy, TOY_WORDS(constructor(toy, "main:M.Box", 1, 0), junk)));
	const struct note *note = notes_gravest(analyse(toy, 1)->notes, NOTE_INCONSISTENT);
	assert_non_null(note);
	assert_contains(note->text, testing_format("%#lx", junk));
}

TEST(flags_that_the_runtime_never_set_are_no_sign_of_the_non_moving_collector)
{
	struct toy_haskell *toy = create_toy(2);
	toy_haskell_add_root(
		toy, toy_haskell_allocate(toy, TOY_WORDS(constructor(toy, "main:M.Box", 0, 1), 0)));
	toy_haskell_flag_last_group(toy, UINT16_MAX, load_u64("old text"));
	struct analysis *analysis = analyse(toy, 1);
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	assert_int_equal(count_of(analysis, "type", "main:M:Box"), 1);

	toy_haskell_flag_last_group(toy, UINT16_MAX, 0);
	const struct note *note = notes_gravest(analyse(toy, 1)->notes, NOTE_PARTIAL);
	assert_non_null(note);
	assert_contains(note->text, "non-moving");
}

TEST(a_constructor_s_key_has_its_package_module_and_name)
{
	static const char *const cases[][2] = {
		{"main:Main.Entry", "main:Main:Entry"},
		{"ghc-prim:GHC.Types.:", "ghc-prim:GHC.Types::"},
		{"containers-0.6.7:Data.Map.Internal.Bin", "containers:Data.Map.Internal:Bin"},
		{"base64-bytestring-1.2.1.0-4Hx9:Data.B64.:.:", "base64-bytestring:Data.B64::.:"},
		{"x509-2d-1-inplace-lib:X.T", "x509-2d:X:T"},
		{"ghc-prim:GHC.Classes.C:Eq", "ghc-prim:GHC.Classes:C:Eq"},
		{"ghc-prim:GHC.Tuple.(,)", "ghc-prim:GHC.Tuple:(,)"},
		{"main:Größe.Maß", "main:Größe:Maß"},
		{"C_FINALIZER_LIST", "C_FINALIZER_LIST"},
		{":", ":"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(
			testing_defer(g_free, z_code_constructor_key(cases[i][0], false)),
			cases[i][1]);
}

TEST(a_symbol_is_decoded_to_its_haskell_name)
{
	static const char *const cases[][2] = {
		{"base_GHCziBase_zpzp_info", "GHC.Base.++"},
		{"Main_zdwgozq_info", "Main.$wgo'"},
		{"Main_sat_s1Ab_info", "Main.sat"},
		{"Cabalzm3zi4_DistributionziZZip_sizze_closure", "Distribution.Zip.size"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(testing_defer(g_free, z_code_name(cases[i][0])), cases[i][1]);
	assert_null(z_code_name("stg_ap_2_upd_info"));
	assert_null(z_code_name("stg_ARR_WORDS_info"));
	assert_null(z_code_name("malloc"));
}
