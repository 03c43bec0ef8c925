#include "census/span_totals.h"

#include "base/array.h"

enum {
	MAX_SITES = 8192,
	/* Beyond this, further threads share the rows of thread 0. */
	MAX_ROWS = 100000,
	MAX_BURSTS = 800,
	FINEST_GRAIN_NS = 1000,
};

static guint hash_site(const void *data)
{
	const struct span_summary *site = data;
	return g_str_hash(site->category) * 31 + g_str_hash(site->name);
}

static gboolean are_same_site(const void *first, const void *second)
{
	const struct span_summary *a = first, *b = second;
	return a->is_task == b->is_task && g_str_equal(a->name, b->name) &&
	       g_str_equal(a->category, b->category) && g_str_equal(a->unit, b->unit);
}

static void free_site(void *data)
{
	struct span_summary *site = data;
	g_free(site->category);
	g_free(site->name);
	g_free(site->unit);
	g_array_unref(site->bursts);
	g_free(site);
}

static guint hash_row(const void *data)
{
	const struct span_row *row = data;
	return g_direct_hash(row->site) * 31 + row->tid;
}

static gboolean are_same_row(const void *first, const void *second)
{
	const struct span_row *a = first, *b = second;
	return a->site == b->site && a->tid == b->tid;
}

static void free_row(void *row)
{
	g_free(((struct span_row *)row)->thread_name);
	g_free(row);
}

struct span_totals *span_totals_create(void)
{
	struct span_totals *totals = g_new0(struct span_totals, 1);
	totals->sites = g_ptr_array_new_with_free_func(free_site);
	totals->rows = g_ptr_array_new_with_free_func(free_row);
	totals->site_index = g_hash_table_new(hash_site, are_same_site);
	totals->row_index = g_hash_table_new(hash_row, are_same_row);
	return totals;
}

void span_totals_destroy(struct span_totals *totals)
{
	g_hash_table_unref(totals->row_index);
	g_hash_table_unref(totals->site_index);
	g_ptr_array_unref(totals->rows);
	g_ptr_array_unref(totals->sites);
	g_free(totals);
}

/* NULL if there are too many. */
static struct span_summary *find_site(struct span_totals *totals, const struct span_site *told)
{
	struct span_summary key = {told->category, told->name, told->unit,
				   .is_task = told->is_task};
	struct span_summary *site = g_hash_table_lookup(totals->site_index, &key);
	if (site || totals->sites->len == MAX_SITES)
		return site;
	site = g_new(struct span_summary, 1);
	*site = (struct span_summary){g_strdup(key.category),
				      g_strdup(key.name),
				      g_strdup(key.unit),
				      key.is_task,
				      .bursts = ARRAY_OF(struct span_burst),
				      .grain_ns = FINEST_GRAIN_NS};
	g_ptr_array_add(totals->sites, site);
	g_hash_table_add(totals->site_index, site);
	return site;
}

static struct span_row *find_row(struct span_totals *totals, struct span_row key)
{
	struct span_row *row = g_hash_table_lookup(totals->row_index, &key);
	if (!row && totals->rows->len >= MAX_ROWS) {
		key = (struct span_row){.site = key.site, .thread_name = "short-lived threads"};
		row = g_hash_table_lookup(totals->row_index, &key);
	}
	if (row)
		return row;
	key.thread_name = g_strdup(key.thread_name);
	row = g_memdup2(&key, sizeof(key));
	g_ptr_array_add(totals->rows, row);
	g_hash_table_add(totals->row_index, row);
	return row;
}

static void add_up(struct trace_totals *sum, const struct trace_totals *more)
{
	if (more->count)
		sum->min_ns = sum->count ? MIN(sum->min_ns, more->min_ns) : more->min_ns;
	sum->max_ns = MAX(sum->max_ns, more->max_ns);
	sum->count += more->count;
	sum->self_ns += more->self_ns;
	sum->total_ns += more->total_ns;
	sum->wall_ns += more->wall_ns;
	sum->amount += more->amount;
	sum->is_estimate |= more->is_estimate;
}

static int compare_bursts(const void *first, const void *second)
{
	const struct span_burst *a = first, *b = second;
	return ORDER(a->begin_ns, b->begin_ns);
}

static bool join(struct span_burst *burst, const struct span_burst *other, int64_t grain_ns)
{
	if (burst->begin_ns / grain_ns != other->begin_ns / grain_ns)
		return false;
	burst->begin_ns = MIN(burst->begin_ns, other->begin_ns);
	burst->end_ns = MAX(burst->end_ns, other->end_ns);
	burst->busy_ns += other->busy_ns;
	burst->calls += other->calls;
	return true;
}

static void coarsen(struct span_summary *site)
{
	g_array_sort(site->bursts, compare_bursts);
	for (struct span_burst *bursts = (void *)site->bursts->data;; site->grain_ns *= 2) {
		unsigned kept = 1;
		for (unsigned i = 1; i < site->bursts->len; i++)
			if (!join(&bursts[kept - 1], &bursts[i], site->grain_ns))
				bursts[kept++] = bursts[i];
		g_array_set_size(site->bursts, kept);
		if (kept <= MAX_BURSTS * 3 / 4)
			return;
	}
}

static void add_burst(struct span_summary *site, const struct trace_item *item)
{
	int64_t begin_ns = (int64_t)(item->interval.begin_ns - item->origin_ns);
	begin_ns = CLAMP(begin_ns, INT64_MIN / 2, INT64_MAX / 2);
	struct span_burst burst = {begin_ns, begin_ns + (int64_t)item->interval.duration_ns,
				   item->interval.duration_ns * item->site->every,
				   item->site->every};
	/* It comes again when it ends, and counts then. */
	if (item->kind == TRACE_OPEN)
		burst.busy_ns = burst.calls = 0;
	GArray *bursts = site->bursts;
	if (!bursts->len || !join(&g_array_index(bursts, struct span_burst, bursts->len - 1),
				  &burst, site->grain_ns))
		g_array_append_val(bursts, burst);
	if (bursts->len > MAX_BURSTS)
		coarsen(site);
}

void span_totals_add(struct span_totals *totals, const struct trace_item *item)
{
	if (item->kind == TRACE_LOSSES)
		trace_losses_add(&totals->losses, &item->losses);
	if (!item->site || item->kind == TRACE_TURN)
		return;
	struct span_summary *site = find_site(totals, item->site);
	if (item->kind != TRACE_TOTALS) {
		if (site)
			add_burst(site, item);
	} else if (site) {
		struct span_row key = {site, item->tid, .thread_name = item->thread_name};
		add_up(&find_row(totals, key)->totals, &item->totals);
		add_up(&site->totals, &item->totals);
	} else {
		totals->losses.untimed += item->totals.count;
	}
}

void span_totals_begin_sample(struct span_totals *totals)
{
	g_hash_table_remove_all(totals->row_index);
	g_ptr_array_set_size(totals->rows, 0);
}

static int compare_sites(const void *first, const void *second)
{
	const struct span_summary *a = *(void *const *)first, *b = *(void *const *)second;
	return ORDER(b->totals.total_ns, a->totals.total_ns);
}

static int compare_rows(const void *first, const void *second)
{
	const struct span_row *a = *(void *const *)first, *b = *(void *const *)second;
	return ORDER(a->tid, b->tid) ?: ORDER(b->totals.total_ns, a->totals.total_ns);
}

void span_totals_sort(struct span_totals *totals)
{
	g_ptr_array_sort(totals->sites, compare_sites);
	g_ptr_array_sort(totals->rows, compare_rows);
}
