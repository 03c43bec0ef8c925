/*
 * Finds the runtime's roots and traces from them: threads, stable pointers, kept CAFs and weak
 * pointers. Its variables have no symbols, so each is recognised in .bss by what it points at.
 */
#include "heap/ghc/code_names.h"
#include "heap/ghc/z_code.h"
#include "image/symbols.h"

/* rts/StablePtr.c doubles the table's size. hs_init() fills its start with static closures. */
enum {
	LEAST_STABLE_TABLE = 64,
	LEAST_STATIC_STABLES = 8,
};

struct variables {
	const uint8_t *bytes;
	size_t size;
};

static bool is_static_closure(const struct ghc *ghc, uint64_t pointer)
{
	return !range_has(ghc->span, pointer) && closure_info(ghc, ghc_untag(pointer));
}

/* An entry that is free points at the next such, or is null. */
static uint64_t count_stable_entries(const struct ghc *ghc, target_addr table)
{
	uint64_t available = 0, count = 0;
	const uint8_t *bytes = image_view_from(ghc->image, table, &available);
	unsigned statics = 0, nulls = 0;
	for (; bytes && count < available / TARGET_WORD; count++) {
		uint64_t entry = load_u64(bytes + count * TARGET_WORD);
		bool is_static = is_static_closure(ghc, entry);
		statics += is_static;
		nulls += !entry;
		if ((count == LEAST_STABLE_TABLE - 1 && statics < LEAST_STATIC_STABLES) ||
		    nulls > LEAST_STABLE_TABLE ||
		    !(is_static || !entry || range_has(ghc->span, entry) ||
		      range_has(range_at(table, available), entry)))
			break;
	}
	return count;
}

/* The powers of two among the variables, ORed together. The stable table's size is one of them. */
static uint64_t find_powers_of_two(struct variables variables)
{
	uint64_t powers = 0;
	for (size_t at = 0; at < variables.size; at += sizeof(uint32_t)) {
		uint32_t value = load_u32(variables.bytes + at);
		powers |= value >= LEAST_STABLE_TABLE && !(value & (value - 1)) ? value : 0;
	}
	return powers;
}

/*
 * Finds the table of stable pointers. It takes the largest candidate, since other variables point
 * at its free entries and at older, smaller copies.
 */
static struct range find_stable_table(const struct ghc *ghc, struct variables variables)
{
	uint64_t powers = find_powers_of_two(variables);
	struct range best = {0};
	for (size_t at = 0; at < variables.size; at += TARGET_WORD) {
		target_addr table = load_u64(variables.bytes + at);
		if (!table || table % TARGET_WORD || range_has(ghc->span, table) ||
		    range_has(best, table) || modules_find(ghc->image->modules, table))
			continue;
		uint64_t count = count_stable_entries(ghc, table);
		uint64_t fitting = count ? powers & ((UINT64_C(1) << g_bit_storage(count)) - 1) : 0;
		uint64_t size = fitting ? (uint64_t)TARGET_WORD << (g_bit_storage(fitting) - 1) : 0;
		if (size > range_size(best) ||
		    (size == range_size(best) && range_has(range_at(table, size), best.start)))
			best = range_at(table, size);
	}
	return best;
}

static void add_stable_pointers(struct ghc *ghc, struct trace *trace, struct range table)
{
	for (target_addr slot = table.start; slot < table.end; slot += TARGET_WORD) {
		uint64_t entry = image_word(ghc->image, slot);
		if (entry && !range_has(table, entry))
			trace_add_root(trace, "stable pointers", entry);
	}
}

/* A program that can load code, such as GHCi, keeps its CAFs alive in lists. */
static void add_kept_cafs(struct ghc *ghc, struct trace *trace, struct variables variables)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (size_t at = 0; at < variables.size; at += TARGET_WORD)
		for (uint64_t link = load_u64(variables.bytes + at);
		     (link & POINTER_TAG) == CAF_LIST_TAG && !range_has(ghc->span, link) &&
		     closure_is(ghc, ghc_untag(link), TYPE_IND_STATIC) &&
		     g_hash_table_add(seen, GSIZE_TO_POINTER(link));
		     link = image_word(ghc->image, ghc_untag(link) + CAF_LINK))
			trace_add_root(trace, NULL, link);
}

/*
 * With the roots gone, takes for a root each closure that the last collection copied and that is
 * not yet marked. It copied holders mostly before what they hold, so few become roots.
 */
static void add_remains(struct ghc *ghc, struct trace *trace, const GArray *groups)
{
	FOR_EACH_IN (const struct block_group, group, groups) {
		if ((group->flags & (BLOCK_EVACUATED | BLOCK_PINNED | BLOCK_COMPACT)) !=
		    BLOCK_EVACUATED)
			continue;
		uint64_t size = 0;
		for (target_addr at = group->used.start; at < group->used.end; at += size) {
			const struct info *info = closure_info(ghc, at);
			if (!info || !(size = closure_size(ghc, at, info))) {
				ghc_flaw(ghc, at);
				break;
			}
			if (!ghc_is_marked(ghc, at)) {
				trace_add_root(trace, "the runtime's last collection", at);
				trace_run(trace);
			}
			if (group->flags & BLOCK_LARGE)
				break;
		}
	}
}

static bool peek_in_image(const struct peeker *peeker, target_addr address, void *into, size_t size)
{
	return image_read(peeker->context, address, into, size);
}

static bool is_collecting(const struct ghc *ghc)
{
	const struct generations *generations = &ghc->generations;
	for (unsigned i = 0; i < generations->count; i++)
		if (generations_word(generations, i, generations_busy_field(generations)) ||
		    range_has(ghc->span, generations_word(generations, i,
							  generations->size -
								  GENERATION_OLD_THREADS_FROM_END)))
			return true;
	return false;
}

static bool refuse(const struct ghc *ghc, const char *what)
{
	notes_add_flaw(
		ghc->reading->notes, (struct flaw){.kind = FLAW_RUNTIME_UNREADY},
		"the %s of GHC %s's runtime cannot be found, so Haskell closures are not counted; was the runtime patched?",
		what, ghc->runtime.release);
	return false;
}

bool roots_trace(struct ghc *ghc, const GArray *groups)
{
	struct range range = ghc->runtime.variables;
	struct variables variables = {image_view(ghc->image, range.start, range_size(range)),
				      range_size(range)};
	if (!variables.bytes)
		return refuse(ghc, "variables");
	struct peeker peeker = {.read = peek_in_image, .context = (void *)ghc->image};
	if (!generations_find(&ghc->runtime, &peeker, &ghc->generations))
		ghc->generations.count = 0;
	if (is_collecting(ghc)) {
		notes_add_flaw(
			ghc->reading->notes, (struct flaw){.kind = FLAW_RUNTIME_UNREADY},
			"GHC's runtime was in the middle of a collection, so Haskell closures are not counted; take another census, and do not use +RTS --install-signal-handlers=no");
		return false;
	}
	OWNED(trace) trace = trace_create(ghc);
	struct range table = find_stable_table(ghc, variables);
	size_t threads = tso_add_roots(ghc, trace);
	if (range_size(table) ? !ghc->generations.count : threads > 0)
		return refuse(ghc, range_size(table) ? "generations" : "stable pointers");
	add_stable_pointers(ghc, trace, table);
	add_kept_cafs(ghc, trace, variables);
	for (unsigned i = 0; i < ghc->generations.count; i++)
		trace_add_weaks(ghc, trace,
				generations_word(&ghc->generations, i, GENERATION_WEAKS));
	/* hs_exit() frees the roots after one last collection, but leaves the blocks. */
	if (!range_size(table))
		add_remains(ghc, trace, groups);
	trace_finish(trace);
	return true;
}

/* One that is not exported has no symbol, but the code that computed it may have a name. */
static char *name_caf(const struct ghc *ghc, target_addr caf)
{
	const struct module *module = modules_find(ghc->image->modules, caf);
	struct symbol symbol;
	char *name = module && symbols_find_at(module, caf, &symbol) && symbol.range.start == caf
			     ? z_code_name(symbol.name)
			     : NULL;
	const struct info *thunk =
		name ? NULL : info_find(ghc, image_word(ghc->image, caf + CAF_SAVED_INFO));
	if (!thunk || thunk->type != TYPE_THUNK_STATIC)
		return name;
	const struct code_name *code = code_names_find(ghc, thunk->address);
	if (code->binding && !code->is_near)
		return g_strdup(code->binding);
	return code->file ? g_strdup_printf("at %s:%s", code->file, code->span) : NULL;
}

static void report_caf(const struct ghc *ghc, target_addr caf, struct root_sink *sink)
{
	target_addr value = closure_resolve(ghc, image_word(ghc->image, caf + INDIRECTEE));
	if (!range_has(ghc->span, value))
		return;
	g_autofree char *name = name_caf(ghc, caf);
	g_autofree char *text = name ? g_strconcat("CAF ", name, NULL) : NULL;
	sink->add(sink, text ?: "CAFs", value);
}

void roots_report(const struct reading *reading, struct root_sink *sink)
{
	const struct ghc *ghc = reading->state;
	FOR_EACH_IN (const struct ghc_root, root, ghc->roots) {
		if (!root->name)
			report_caf(ghc, root->pointer, sink);
		else if (range_has(ghc->span, root->pointer))
			sink->add(sink, root->name, closure_resolve(ghc, root->pointer));
		else
			sink->add(sink, root->name, root->pointer);
	}
}
