#include "run/suspects.h"

#include "census/key_function.h"
#include "report/folder/holders_file.h"
#include "report/folder/run_file.h"
#include "report/text/holders_text.h"
#include "report/text/text.h"

enum {
	MAX_SUSPECTS = 50,
	REPORTED_SUSPECTS = 5,
	LARGEST_KEYS = 30,
	MAX_WISHES = 16,
	KEPT_PATHS = 10,
	SAMPLES_BETWEEN_LOOKS = 2,
	/* Unless there is news, paths wait this many times as long as they took to find. */
	REST_FACTOR = 20,
	/* With more objects, the first census is shown without waiting for its paths. */
	QUICK_OBJECTS = 1 << 20,
};

#define LEAST_REST_NS (60 * NS_PER_SECOND)

struct suspects {
	struct run *run;
	struct run_writer *writer;
	unsigned pid;
	struct growth *growth;
	bool has_judged;
	GHashTable *looks; /* by key: how often its paths were found while it was a suspect */
	GQueue wishes;
	bool has_news;

	struct run_holders *holders, *earlier_holders; /* the latest two; NULL until then */
	uint64_t holders_sample, due_ns;               /* of the latest try, and for the next */
};

struct suspects *suspects_create(struct run *run, struct run_writer *writer)
{
	struct suspects *suspects = g_new0(struct suspects, 1);
	suspects->run = run;
	suspects->writer = writer;

	suspects->looks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return suspects;
}

void suspects_destroy(struct suspects *suspects)
{
	g_clear_pointer(&suspects->growth, growth_destroy);

	g_hash_table_unref(suspects->looks);
	g_queue_clear_full(&suspects->wishes, g_free);
	g_clear_pointer(&suspects->holders, run_holders_destroy);
	g_clear_pointer(&suspects->earlier_holders, run_holders_destroy);
	g_free(suspects);
}

void suspects_wish_for(struct suspects *suspects, const char *key)
{
	g_queue_push_head(&suspects->wishes, g_strdup(key));
	if (suspects->wishes.length > MAX_WISHES)
		g_free(g_queue_pop_tail(&suspects->wishes));
	suspects->has_news = true;
}

static struct suspect *suspect_at(const struct suspects *suspects, size_t index)
{
	return &g_array_index(suspects->run->suspects, struct suspect, index);
}

static size_t looks_at(const struct suspects *suspects, const char *key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(suspects->looks, key));
}

/* Which of several paths grows shows only in two looks that were both taken while it did. */
static bool needs_look(const struct suspects *suspects, const struct suspect *suspect,
		       const struct sample *sample)
{
	size_t looks = looks_at(suspects, suspect->key);
	if (looks != 1)
		return !looks;
	const struct paths *paths = run_holders_paths(suspects->holders, suspect->key);
	bool can_compare = run_holders_paths(suspects->earlier_holders, suspect->key) &&
			   suspects->earlier_holders->elapsed_ns + NS_PER_MS >= suspect->since_ns;
	return paths && paths->list->len > 1 && !can_compare &&
	       sample->number >= suspects->holders_sample + SAMPLES_BETWEEN_LOOKS;
}

static uint64_t total_on(const struct paths *paths, const char *text)
{
	for (guint i = 0; paths && i < paths->list->len; i++)
		if (g_str_equal(((struct path *)paths->list->pdata[i])->text, text))
			return ((struct path *)paths->list->pdata[i])->amount.total;
	return 0;
}

/* A key may be large on one path and leak on another, so this is the path that has grown most. */
static void name_holder(const struct suspects *suspects, struct suspect *suspect)
{
	const struct paths *paths = run_holders_paths(suspects->holders, suspect->key);
	const struct paths *earlier = run_holders_paths(suspects->earlier_holders, suspect->key);
	int64_t most = -1;
	for (guint i = 0; paths && i < paths->list->len; i++) {
		const struct path *path = paths->list->pdata[i];
		int64_t growth = (int64_t)(path->amount.total - total_on(earlier, path->text));
		if (MAX(growth, 0) > most) {
			most = MAX(growth, 0);
			g_free((char *)suspect->holder);
			suspect->holder = g_strdup(path->text);
		}
	}
}

static void judge(struct suspects *suspects, const struct sample *sample)
{
	g_autoptr(GArray) found = growth_find_suspects(suspects->growth);
	if (!found)
		return;
	suspects->has_judged = true;
	g_array_set_size(suspects->run->suspects, 0);
	for (guint i = 0; i < MIN(found->len, MAX_SUSPECTS); i++) {
		struct suspect suspect = g_array_index(found, struct suspect, i);
		suspect.key = g_strdup(suspect.key);
		suspects->has_news |= needs_look(suspects, &suspect, sample);
		name_holder(suspects, &suspect);
		g_array_append_val(suspects->run->suspects, suspect);
	}
}

/* By then main() has returned, and the program may have freed all that it hoarded. */
static bool is_at_exit(const struct sample *sample)
{
	return g_strcmp0(sample->label, "exit") == 0;
}

bool suspects_add_sample(struct suspects *suspects, const struct sample *sample)
{
	if (is_at_exit(sample))
		return false;
	/* The suspects of a target that has restarted stand until the new one can be judged. */
	if (!suspects->growth || suspects->run->target.pid != suspects->pid) {
		g_clear_pointer(&suspects->growth, growth_destroy);
		suspects->growth = growth_create();
		suspects->pid = suspects->run->target.pid;
	}
	growth_add(suspects->growth, history_latest(run_writer_view(suspects->writer, 0)->history),
		   sample->elapsed_ns);
	judge(suspects, sample);
	bool can_wait = sample->number == 1 && sample->memory.objects > QUICK_OBJECTS;
	return suspects->has_news || (sample->elapsed_ns >= suspects->due_ns && !can_wait);
}

bool suspects_need_last_paths(const struct suspects *suspects, const struct sample *sample)
{
	return sample->number != suspects->holders_sample &&
	       !(is_at_exit(sample) && suspects->run->suspects->len);
}

static bool is_suspect(const struct suspects *suspects, const char *key)
{
	for (guint i = 0; i < suspects->run->suspects->len; i++)
		if (g_str_equal(suspect_at(suspects, i)->key, key))
			return true;
	return false;
}

bool suspects_keep_paths(struct suspects *suspects, const struct sample *sample,
			 struct analysis *analysis, struct selection *selection, GError **error)
{
	const struct group_by by = {{&by_type}, 1};
	OWNED(census) census = selection_count(selection, &by);
	OWNED(tally)
	tally = tally_create(analysis_patterns(analysis), selection_mark(selection, &by, NULL));
	g_clear_pointer(&suspects->earlier_holders, run_holders_destroy);
	suspects->earlier_holders = suspects->holders;
	suspects->holders = run_holders_create(sample->number, sample->elapsed_ns);
	for (guint i = 0; i < census->rows->len; i++) {
		const struct census_row *row = census_row(census, i);
		struct key_holders held = {.retained = row->retained,
					   .is_suspect = is_suspect(suspects, row->key)};
		if (i >= LARGEST_KEYS && !held.is_suspect &&
		    !g_queue_find_custom(&suspects->wishes, row->key, (GCompareFunc)g_strcmp0))
			continue;
		held.key = g_strdup(row->key);
		held.paths = paths_create(tally, row->key, KEPT_PATHS);
		g_array_append_val(suspects->holders->keys, held);
	}
	g_autoptr(GString) text = g_string_new(NULL);
	holders_file_append(text, suspects->holders, sample->reason, analysis_dominators(analysis));
	return run_writer_replace(suspects->writer, HOLDERS_FILE, text, error);
}

void suspects_rest(struct suspects *suspects, const struct sample *sample, uint64_t cost_ns)
{
	for (guint i = 0; i < suspects->run->suspects->len; i++) {
		struct suspect *suspect = suspect_at(suspects, i);
		name_holder(suspects, suspect);
		g_hash_table_insert(suspects->looks, g_strdup(suspect->key),
				    GSIZE_TO_POINTER(looks_at(suspects, suspect->key) + 1));
	}
	suspects->has_news = false;
	suspects->holders_sample = sample->number;
	suspects->due_ns = sample->elapsed_ns + MAX(LEAST_REST_NS, REST_FACTOR * cost_ns);
}

void suspects_append_report(const struct suspects *suspects, GString *out,
			    const struct terminal *terminal)
{
	if (!suspects->has_judged)
		return;
	json_auto_t *listed = run_file_suspects_to_json(suspects->run);
	holders_text_append_suspects(out, terminal, listed, REPORTED_SUSPECTS);
	g_string_append_c(out, '\n');
}
