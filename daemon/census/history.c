#include "census/history.h"

#include <string.h>

struct history {
	unsigned top;
	struct census *first, *previous, *latest; /* one census may be in several of these */
	GHashTable *first_rows;                   /* by key */
	struct census *rows;
};

struct grower {
	size_t index;
	int64_t growth;
};

struct history *history_create(unsigned top)
{
	struct history *history = g_new0(struct history, 1);
	history->top = top;
	history->first_rows = g_hash_table_new(g_str_hash, g_str_equal);
	return history;
}

static void release_unless_first(struct history *history, struct census *census)
{
	if (census && census != history->first)
		census_destroy(census);
}

void history_restart(struct history *history)
{
	release_unless_first(history, history->previous);
	release_unless_first(history, history->latest);
	release_unless_first(history, history->rows);
	g_clear_pointer(&history->first, census_destroy);
	g_hash_table_remove_all(history->first_rows);
	history->previous = history->latest = history->rows = NULL;
}

void history_destroy(struct history *history)
{
	history_restart(history);
	g_hash_table_unref(history->first_rows);
	g_free(history);
}

int64_t history_change_since_first(const struct history *history, const struct census_row *latest)
{
	const struct census_row *first = g_hash_table_lookup(history->first_rows, latest->key);
	return (int64_t)(latest->total - (first ? first->total : 0));
}

int64_t history_change_since_previous(const struct history *history,
				      const struct census_row *latest)
{
	if (!history->previous)
		return 0;
	/* This is asked only of the largest keys, which were most likely near the top before. */
	FOR_EACH_IN (const struct census_row, previous, history->previous->rows)
		if (strcmp(previous->key, latest->key) == 0)
			return (int64_t)(latest->total - previous->total);
	return (int64_t)latest->total;
}

/* Sets a byte in `chosen` for the rows from `start` on that grew most. */
static void choose_growers(const struct history *history, size_t start, uint8_t *chosen)
{
	struct grower best[HISTORY_GROWERS + 1];
	size_t count = 0;
	for (size_t i = start; i < history->latest->rows->len; i++) {
		int64_t growth =
			history_change_since_first(history, census_row(history->latest, i));
		if (growth <= 0)
			continue;
		size_t at = count;
		for (; at > 0 && best[at - 1].growth < growth; at--)
			best[at] = best[at - 1];
		best[at] = (struct grower){i, growth};
		count = MIN(count + 1, (size_t)HISTORY_GROWERS);
	}
	for (size_t i = 0; i < count; i++)
		chosen[best[i].index] = 1;
}

static struct census *choose_rows(const struct history *history)
{
	size_t count = history->latest->rows->len;
	size_t largest = history->top ? MIN(history->top, count) : count;
	uint8_t *chosen = g_new0(uint8_t, count + 1);
	memset(chosen, 1, largest);
	choose_growers(history, largest, chosen);

	struct census *rows = census_create();
	rows->has_retained = history->latest->has_retained;
	struct census_row other = {.key = HISTORY_OTHER_KEY};
	for (size_t i = 0; i < count; i++) {
		const struct census_row *row = census_row(history->latest, i);
		if (chosen[i] && strcmp(row->key, HISTORY_OTHER_KEY) != 0)
			census_add(rows, row);
		else
			census_row_merge(&other, row);
	}
	g_free(chosen);
	if (other.count)
		census_add(rows, &other);
	return rows;
}

void history_add(struct history *history, struct census *census)
{
	if (!history->first) {
		history->first = census;
		FOR_EACH_IN (const struct census_row, row, census->rows)
			g_hash_table_insert(history->first_rows, (void *)row->key, (void *)row);
	}
	release_unless_first(history, history->previous);
	release_unless_first(history, history->rows);
	history->previous = history->latest;
	history->latest = census;
	history->rows = choose_rows(history);
}

const struct census *history_latest(const struct history *history)
{
	return history->latest;
}

const struct census *history_rows(const struct history *history)
{
	return history->rows;
}
