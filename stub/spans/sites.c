#include "stub/spans/sites.h"

#include <errno.h>
#include <string.h>

#include "stub/clock.h"
#include "stub/inside/marks.h"

enum {
	MAX_SWITCHES = 256,
	INDEX_SIZE = 2 * SITES_MAX,
};

struct site_switch {
	_Atomic uint64_t
		setting; /* twice the time of setting, plus 1 for on; 0 until it is ready */
	char category[SITE_TEXT_SIZE], name[SITE_TEXT_SIZE]; /* "" for any */
};

static struct site sites[SITES_MAX], overflow;
static struct site *_Atomic site_index[INDEX_SIZE];
static struct site_switch switches[MAX_SWITCHES];
static atomic_uint site_count, switch_count;
static _Atomic uint64_t changes;
static atomic_bool is_on_by_default;

static bool claim(atomic_uint *count, unsigned limit, unsigned *number)
{
	*number = *count;
	while (*number < limit && !atomic_compare_exchange_weak(count, number, *number + 1))
		;
	return *number < limit;
}

static bool is_switched_on(const struct site *site)
{
	uint64_t latest = is_on_by_default;
	for (unsigned i = 0; i < switch_count; i++) {
		const struct site_switch *rule = &switches[i];
		uint64_t setting = rule->setting;
		if (setting > latest &&
		    (!*rule->category || strcmp(rule->category, site->category) == 0) &&
		    (!*rule->name || strcmp(rule->name, site->name) == 0))
			latest = setting;
	}
	return latest & 1;
}

/* Again if a switch moved meanwhile, as our store may have undone its setter's. */
static void refresh(struct site *site)
{
	uint64_t seen;
	do {
		seen = changes;
		site->is_on = is_switched_on(site);
	} while (seen != changes);
}

static void refresh_all(void)
{
	changes++;
	for (unsigned i = 0; i < site_count; i++)
		if (sites[i].is_ready)
			refresh(&sites[i]);
	refresh(&overflow);
}

static void describe(struct site *site, const struct heapcensus_site *wanted, bool is_task)
{
	site->is_task = is_task;
	site->has_stack = wanted->stack;
	site->has_census = wanted->census;
	site->every = wanted->every ?: 1;
	site->min_ns = wanted->min_us * MICROSECONDS;
	marks_copy_label(site->category, wanted->category);
	marks_copy_label(site->name, wanted->name);
	marks_copy_label(site->unit, wanted->unit);
	marks_copy_label(site->metadata, wanted->metadata);
}

static bool are_equal(const struct site *a, const struct site *b)
{
	return a->is_task == b->is_task && a->has_stack == b->has_stack &&
	       a->has_census == b->has_census && a->every == b->every && a->min_ns == b->min_ns &&
	       strcmp(a->name, b->name) == 0 && strcmp(a->category, b->category) == 0 &&
	       strcmp(a->unit, b->unit) == 0 && strcmp(a->metadata, b->metadata) == 0;
}

static unsigned hash(unsigned sum, const char *text)
{
	for (; *text; text++)
		sum = sum * 33 + (unsigned char)*text;
	return sum;
}

/* Two threads may enter the same site at once. Readers go by name, so that does no harm. */
const struct site *sites_find(const struct heapcensus_site *wanted, bool is_task)
{
	struct site key;
	describe(&key, wanted, is_task);
	unsigned at = hash(hash(0, key.category), key.name), number;
	for (struct site *site; (site = site_index[at % INDEX_SIZE]); at++)
		if (are_equal(site, &key))
			return site;
	if (!claim(&site_count, SITES_MAX, &number))
		return &overflow;
	struct site *site = &sites[number];
	describe(site, wanted, is_task);
	site->number = number;
	site->is_ready = true;
	refresh(site);
	while (!atomic_compare_exchange_strong(&site_index[at++ % INDEX_SIZE],
					       &(struct site *){NULL}, site))
		;
	return site;
}

const struct site *sites_at(uint32_t number)
{
	return number < SITES_MAX && sites[number].is_ready ? &sites[number] : NULL;
}

uint32_t sites_count(void)
{
	return site_count;
}

void sites_set_default(bool is_on)
{
	if (atomic_exchange(&is_on_by_default, is_on) != is_on)
		refresh_all();
}

static struct site_switch *find_switch(const char *category, const char *name)
{
	struct site_switch key;
	marks_copy_label(key.category, category);
	marks_copy_label(key.name, name);
	unsigned at;
	for (at = 0; at < switch_count; at++)
		if (switches[at].setting && strcmp(switches[at].category, key.category) == 0 &&
		    strcmp(switches[at].name, key.name) == 0)
			return &switches[at];
	if (!claim(&switch_count, MAX_SWITCHES, &at))
		return NULL;
	marks_copy_label(switches[at].category, category);
	marks_copy_label(switches[at].name, name);
	return &switches[at];
}

int heapcensus_switch(const char *category, const char *name, int on)
{
	struct site_switch *rule = find_switch(category, name);
	if (!rule) {
		errno = ENOSPC;
		return -1;
	}
	rule->setting = 2 * ++changes + (on != 0);
	refresh_all();
	return 0;
}

static bool switch_by_word(char *word)
{
	if (strcmp(word, "on") == 0 || strcmp(word, "1") == 0)
		return heapcensus_switch(NULL, NULL, true) == 0;
	if (strcmp(word, "off") == 0 || strcmp(word, "0") == 0)
		return heapcensus_switch(NULL, NULL, false) == 0;
	bool is_off = *word == '-';
	char *name = word + is_off;
	const char *category = strsep(&name, "/");
	return heapcensus_switch(category, name, !is_off) == 0;
}

bool sites_switch_by_text(const char *text)
{
	while (*(text += strspn(text, ", "))) {
		char word[2 * SITE_TEXT_SIZE + 1] = "";
		size_t length = strcspn(text, ",");
		memcpy(word, text, MIN(length, sizeof(word) - 1));
		if (!switch_by_word(word))
			return false;
		text += length;
	}
	return true;
}
