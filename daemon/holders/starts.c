#include "holders/starts.h"

#include <inttypes.h>
#include <string.h>

#include "base/nearest.h"
#include "holders/root_names.h"
#include "image/symbols.h"

struct search {
	const struct graph *graph;
	const struct names *names;
	const char *word;
	GArray *starts;
};

static void add_start(const struct search *search, object_id id)
{
	g_array_append_val(search->starts, id);
}

static void add_roots_in(const struct search *search, struct range range)
{
	const struct roots *roots = &search->graph->roots;
	for (size_t i = 0; i < roots->count; i++)
		if (range_has(range, roots->at[i].slot))
			add_start(search, edge_target(roots->at[i].to));
}

/* An object's address; or a global's, which stands for the rest of that variable. */
static bool find_address(const struct search *search, target_addr address, GError **error)
{
	const struct heap *heap = search->graph->heap;
	if (heap_find(heap, address) != NO_OBJECT) {
		add_start(search, heap_find(heap, address));
		return true;
	}
	const struct module *module = modules_find(heap->image->modules, address);
	struct symbol symbol;
	bool is_variable = module && symbols_find_at(module, address, &symbol);
	guint before = search->starts->len;
	add_roots_in(search, is_variable && address == symbol.range.start
				     ? symbol.range
				     : range_at(address, TARGET_WORD));
	return is_variable || search->starts->len > before ||
	       error_set(
		       error, ERROR_SKIPPED,
		       "--from %s: there is no object at that address, nor a pointer to one; it may have been freed",
		       search->word);
}

static bool is_thread_called(const struct thread *thread, const char *word)
{
	char id[sizeof("4294967295")];
	g_snprintf(id, sizeof(id), "%" PRIu32, thread->tid);
	if (g_str_has_prefix(word, "thread ") || g_str_has_prefix(word, "thread:"))
		word += strlen("thread ");
	return !thread->is_stub && (g_str_equal(word, id) || g_strcmp0(word, thread->name) == 0);
}

static bool find_threads(const struct search *search)
{
	const struct roots *roots = &search->graph->roots;
	const struct image *image = search->graph->heap->image;
	bool is_known = false;
	for (guint i = 0; i < image->threads->len; i++)
		is_known |= is_thread_called(image_thread(image, i), search->word);
	for (size_t i = 0; is_known && i < roots->count; i++) {
		const struct thread *thread = roots_area(roots, &roots->at[i])->thread;
		if (thread && is_thread_called(thread, search->word))
			add_start(search, edge_target(roots->at[i].to));
	}
	return is_known;
}

/* A local variable is found with or without its thread and its function, and any root with or
 * without a remark in brackets. */
static bool begins_with_root(const char *text, const char *word)
{
	for (; text; text = strstr(text, ": ") ? strstr(text, ": ") + strlen(": ") : NULL)
		if (g_str_has_prefix(text, word) && (strchr(".[+(", text[strlen(word)]) ||
						     g_str_has_prefix(text + strlen(word), " (")))
			return true;
	return false;
}

/* Puts the words of the other roots in `others`. */
static bool find_by_words(const struct search *search, GHashTable *others)
{
	const struct roots *roots = &search->graph->roots;
	OWNED(root_names) named = root_names_create(search->graph, search->names, false);
	guint before = search->starts->len;
	for (size_t i = 0; i < roots->count; i++) {
		const char *text = root_names_at(named, named->of_root[i])->text;
		if (begins_with_root(text, search->word))
			add_start(search, edge_target(roots->at[i].to));
		else if (!g_hash_table_contains(others, text))
			g_hash_table_add(others, g_strdup(text));
	}
	return search->starts->len > before;
}

/* These may be there and hold nothing. */
static bool find_variables(const struct search *search)
{
	const struct image *image = search->graph->heap->image;
	bool is_known = false;
	for (guint i = 0; i < image->named_roots->len; i++)
		is_known |= g_str_equal(
			g_array_index(image->named_roots, struct named_root, i).name, search->word);
	for (guint i = 0; i < image->modules->len; i++) {
		struct symbol symbol;
		if (!symbols_find(modules_at(image->modules, i), search->word, &symbol) ||
		    (symbol.type != STT_OBJECT && symbol.type != STT_TLS))
			continue;
		is_known = true;
		if (symbol.type == STT_OBJECT)
			add_roots_in(search, symbol.range);
	}
	return is_known;
}

bool starts_find(const struct graph *graph, const struct names *names, const char *word,
		 GArray *starts, GError **error)
{
	struct search search = {graph, names, word, starts};
	guint64 address;
	if (g_ascii_strncasecmp(word, "0x", 2) == 0 &&
	    g_ascii_string_to_unsigned(word + 2, 16, 0, G_MAXUINT64, &address, NULL))
		return find_address(&search, address, error);

	/* A program's main thread bears its name, as its chief variable often does too. */
	g_autoptr(GHashTable) others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if ((g_str_has_prefix(word, "thread") && find_threads(&search)) ||
	    find_by_words(&search, others) || find_variables(&search) || find_threads(&search))
		return true;
	guint count;
	g_autofree const char **texts =
		(const char **)g_hash_table_get_keys_as_array(others, &count);
	g_autofree char *nearest = nearest_list(word, texts, count);
	return error_set(
		error, ERROR_SKIPPED,
		"--from %s: no global, thread or named root of that name holds an object; %s%s",
		word, nearest ? "try " : "--by root lists those that do", nearest ?: "");
}
