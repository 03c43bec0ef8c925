#include "run/verdict.h"

#include "census/foreign_heaps.h"
#include "report/text/text.h"
#include "run/launcher.h"

enum {
	MAX_PARTS = 5,
	MAX_LEAKS = 3,
	MAX_ROWS = 4,
	/* Memory counts as level if it changes by less than both of these. */
	LEVEL_BYTES = 256 << 10,
	LEVEL_SHARE = 200,
	LEAST_MORE_PROCESSES = 3,
};

#define TOTAL "total"
#define NS_PER_HOUR (3600.0 * NS_PER_SECOND)

struct totals {
	GArray *rows;
	uint64_t elapsed_ns, resident, swapped, processes;
};

struct verdict {
	struct totals first, last;     /* their rows are NULL before the first sample */
	struct growth *growth;         /* of all memory but files, which the kernel can drop */
	struct growth *process_growth; /* of their number */
	uint64_t samples;
	uint64_t skipped; /* samples since the last census */
	char *skip_reason;
	bool is_of_service, uses_pss;
	char *flaw;
	struct source_status status;
};

struct verdict *verdict_create(void)
{
	return g_memdup2(&(struct verdict){.growth = growth_create(LEVEL_BYTES),
					   .process_growth = growth_create(LEAST_MORE_PROCESSES)},
			 sizeof(struct verdict));
}

void verdict_destroy(struct verdict *verdict)
{
	g_clear_pointer(&verdict->first.rows, g_array_unref);
	g_clear_pointer(&verdict->last.rows, g_array_unref);
	growth_destroy(verdict->growth);
	growth_destroy(verdict->process_growth);
	g_free(verdict->skip_reason);
	g_free(verdict->flaw);
	g_free(verdict);
}

static void add_total(struct growth *growth, uint64_t total, uint64_t elapsed_ns)
{
	OWNED(census) census = census_create();
	census_add(census, &(struct census_row){.key = TOTAL, .total = total});
	growth_add(growth, census, elapsed_ns);
}

void verdict_add_sample(struct verdict *verdict, const struct sample *sample,
			const struct source_status *status)
{
	if (sample_is_at_exit(sample) && verdict->samples > 1)
		return;
	verdict->is_of_service = sample->is_of_service;
	verdict->uses_pss = sample->is_of_service && sample->memory.pss;
	verdict->status = *status;
	verdict->skipped = 0;
	g_free(verdict->flaw);
	verdict->flaw = g_strdup(sample->reason);
	g_clear_pointer(&verdict->last.rows, g_array_unref);
	verdict->last = (struct totals){sample_sum_rows(sample), sample->elapsed_ns,
					verdict->uses_pss ? sample->memory.pss : sample->memory.rss,
					0, sample->memory.processes};
	uint64_t total = 0;
	FOR_EACH_IN (const struct memory_row, row, verdict->last.rows) {
		total += row->part == PART_FILES ? 0 : memory_row_cost(row, verdict->uses_pss);
		verdict->last.swapped += row->swapped;
	}
	if (!verdict->samples++) {
		verdict->first = verdict->last;
		g_array_ref(verdict->first.rows);
	}
	add_total(verdict->growth, total, sample->elapsed_ns);
	add_total(verdict->process_growth, sample->memory.processes, sample->elapsed_ns);
}

void verdict_skip_sample(struct verdict *verdict, const struct sample *sample)
{
	if (sample_is_at_exit(sample))
		return;
	verdict->skipped++;
	g_free(verdict->skip_reason);
	verdict->skip_reason = g_strdup(sample->reason);
}

/* For what the target has named. A line break in that would pass for the end of a sentence. */
static void append_named(GString *text, const char *before, const char *name, const char *after)
{
	text_append_printable(g_string_append(text, before), name);
	g_string_append(text, after);
}

static int64_t tolerance(const struct verdict *verdict)
{
	return (int64_t)MAX(LEVEL_BYTES, verdict->last.resident / LEVEL_SHARE);
}

static int64_t whole_change(const struct verdict *verdict)
{
	return (int64_t)(verdict->last.resident + verdict->last.swapped - verdict->first.resident -
			 verdict->first.swapped);
}

static const char *measure(const struct verdict *verdict)
{
	return verdict->uses_pss ? "PSS" : "RSS";
}

static void tell_change(const struct verdict *verdict, GString *text)
{
	const struct totals *first = &verdict->first, *last = &verdict->last;
	int64_t change = (int64_t)(last->resident - first->resident),
		swapped = (int64_t)(last->swapped - first->swapped);
	struct short_text time = text_duration(last->elapsed_ns - first->elapsed_ns);
	g_string_append(text, measure(verdict));
	if (verdict->is_of_service && first->processes == last->processes)
		g_string_append_printf(text, " of %s process%s", text_count(last->processes).text,
				       last->processes == 1 ? "" : "es");
	if (verdict->samples == 1)
		g_string_append_printf(text, " is %s", text_size(last->resident).text);
	else if (ABS(change) < tolerance(verdict))
		g_string_append_printf(text, " stayed at about %s for %s",
				       text_size(last->resident).text, time.text);
	else
		g_string_append_printf(text, " %s by %s in %s, from %s to %s",
				       change > 0 ? "rose" : "fell", text_size(ABS(change)).text,
				       time.text, text_size(first->resident).text,
				       text_size(last->resident).text);
	if (first->processes != last->processes)
		g_string_append_printf(text, ", and the number of processes went from %s to %s",
				       text_count(first->processes).text,
				       text_count(last->processes).text);
	if (swapped >= tolerance(verdict))
		g_string_append_printf(text, ", while %s more was swapped out",
				       text_size(swapped).text);
	g_string_append(text, ".\n");
}

static void append_row(GString *text, enum memory_part part, const char *key)
{
	static const char *const forms[PART_COUNT][2] = {
		[PART_OBJECTS] = {"objects (", ")"},
		[PART_FREE] = {"the allocator's free memory (", ")"},
		[PART_OVERHEAD] = {"the allocator's overhead (", ")"},
		[PART_STACKS] = {"", ""},
		[PART_SHARED] = {"shared memory (", ")"},
		[PART_DATA] = {"a module's data (", ")"},
		[PART_FILES] = {"mapped files (", ")"},
		[PART_UNEXPLAINED] = {"memory outside the heap (", ")"},
	};
	append_named(text, forms[part][0], key, forms[part][1]);
}

struct change {
	const struct memory_row *row;
	int64_t bytes;
};

static int compare_changes(const void *left, const void *right)
{
	return ORDER(((const struct change *)right)->bytes, ((const struct change *)left)->bytes);
}

/* The rows that have grown most, until they make up nearly all of the growth. */
static GArray *list_changes(const struct verdict *verdict)
{
	GArray *changes = ARRAY_OF(struct change);
	FOR_EACH_IN (const struct memory_row, row, verdict->last.rows) {
		const struct memory_row *first =
			memory_rows_look_up(verdict->first.rows, row->part, row->key);
		struct change change = {
			row, (int64_t)(memory_row_cost(row, verdict->uses_pss) -
				       (first ? memory_row_cost(first, verdict->uses_pss) : 0))};
		if (change.bytes > 0)
			g_array_append_val(changes, change);
	}
	g_array_sort(changes, compare_changes);
	guint count = 0;
	for (int64_t left = whole_change(verdict);
	     count < MIN(changes->len, MAX_PARTS) && left > whole_change(verdict) / 20;)
		left -= g_array_index(changes, struct change, count++).bytes;
	return g_array_set_size(changes, count);
}

static void tell_parts(const struct verdict *verdict, GString *text)
{
	g_autoptr(GArray) changes = list_changes(verdict);
	for (guint i = 0; i < changes->len; i++) {
		const struct change *change = &g_array_index(changes, struct change, i);
		g_string_append_printf(text, "%s%s in ",
				       !i                     ? "The growth is "
				       : i + 1 < changes->len ? ", "
							      : " and ",
				       text_size(change->bytes).text);
		append_row(text, change->row->part, change->row->key);
	}
	g_string_append(text, changes->len ? ".\n" : "");
}

static void append_processes(const struct verdict *verdict, const struct suspect *suspect,
			     GString *text)
{
	if (!verdict->is_of_service && !suspect->has_ended)
		return;
	unsigned count = suspect->process_count;
	if (count > 1)
		g_string_append_printf(text, " in %s%u processes%s:",
				       count + 1 >= verdict->last.processes ? "all " : "", count,
				       suspect->is_alike ? " alike" : " together");
	else
		g_string_append(text, " in");
	for (unsigned i = 0; i < MIN(count, SUSPECT_PIDS); i++) {
		append_named(text, i ? ", " : " ", suspect->process_name ?: "pid ", "");
		g_string_append_printf(text, suspect->process_name ? "[%u]" : "%u",
				       suspect->pids[i]);
	}
	g_string_append(text, count > SUSPECT_PIDS ? " and others"
			      : suspect->has_ended ? ", which has ended"
						   : "");
}

/* Nothing, if there is no leak of that number. */
static void tell_leak(const struct verdict *verdict, const GArray *suspects, unsigned leak,
		      GString *text)
{
	const struct suspect *lead = NULL;
	double rate = 0;
	unsigned keys = 0;
	FOR_EACH_IN (const struct suspect, suspect, suspects) {
		if (suspect->leak != leak)
			continue;
		lead = lead ?: suspect;
		rate += suspect->trend.bytes_per_hour;
		keys++;
	}
	if (!lead)
		return;
	append_named(text, "Suspect: ", lead->trend.key, "");
	if (keys > 1)
		g_string_append_printf(text, ", with %u more key%s,", keys - 1,
				       keys == 2 ? "" : "s");
	g_string_append_printf(text, " grows by %s an hour", text_size((uint64_t)rate).text);
	append_processes(verdict, lead, text);
	if (!lead->holder)
		g_string_append(text, "; `heapcensus why` tells what holds it.\n");
	else if (g_str_has_prefix(lead->holder, "lost "))
		append_named(text,
			     "; no root reaches it, so look for the missing free: ", lead->holder,
			     ".\n");
	else
		append_named(text, "; look at what holds it: ", lead->holder, ".\n");
}

static const char *advise_on(const struct suspect *suspect)
{
	const char *key = suspect->trend.key;
	const struct foreign_heap *runtime = foreign_heaps_find_by_memory(key);
	switch (suspect->part) {
	case PART_OBJECTS:
		return "objects that were allocated earlier are being filled, or no one key accounts for it; see `heapcensus census --by root`";
	case PART_FREE:
		return "that is fragmentation, not a leak of objects: live ones pin the free memory around them; try another allocator, or keep long-lived objects together";
	case PART_OVERHEAD:
		return "that is its own data, which grows with threads and arenas; try fewer of those";
	case PART_STACKS:
		return g_str_equal(key, MEMORY_ENDED_STACKS)
			       ? "threads end and are never joined; join or detach them"
		       : suspect->trend.objects_per_hour > 0
			       ? "threads are started and do not end; see where they wait with `gdb -p PID -batch -ex 'thread apply all bt'`"
			       : "the threads' calls go ever deeper; look for a recursion";
	case PART_SHARED:
		return suspect->trend.objects_per_hour > 0
			       ? "look for an mmap with no munmap"
			       : "it is being filled; look at what the program keeps there";
	case PART_DATA:
		return "more and more of it is written to; look at what fills it";
	case PART_FILES:
		return "the kernel can drop such pages, so they matter only if a munmap is missing";
	default:
		return runtime ? runtime->advice
			       : "the program maps it for itself; look for an mmap with no munmap, or at its own allocator";
	}
}

static void tell_row(const struct verdict *verdict, const struct suspect *suspect, GString *text)
{
	g_string_append_printf(text, "Suspect: +%s an hour in ",
			       text_size((uint64_t)suspect->trend.bytes_per_hour).text);
	append_row(text, suspect->part, suspect->trend.key);
	if (suspect->trend.objects_per_hour > 0 && suspect->part > PART_OVERHEAD)
		g_string_append_printf(text, ", now %s %s%s", text_count(suspect->trend.count).text,
				       suspect->part == PART_STACKS ? "thread" : "mapping",
				       suspect->trend.count == 1 ? "" : "s");
	append_processes(verdict, suspect, text);
	const struct foreign_heap *runtime =
		suspect->part == PART_UNEXPLAINED ? foreign_heaps_find_by_memory(suspect->trend.key)
						  : NULL;
	if (runtime)
		g_string_append_printf(text, "; heapcensus cannot read %s", runtime->name);
	g_string_append_printf(text, "; %s.\n", advise_on(suspect));
}

/* The fastest first. The heap's own rows only repeat what its keys say, if those grow as fast. */
static void tell_suspects(const struct verdict *verdict, const struct run *run, GString *text)
{
	double of_keys = 0;
	FOR_EACH_IN (const struct suspect, suspect, run->suspects)
		of_keys += suspect->trend.bytes_per_hour;
	unsigned leak = 1, rows = 0;
	FOR_EACH_IN (const struct suspect, suspect, run->memory_suspects) {
		bool is_of_heap = suspect->part <= PART_OVERHEAD;
		if (rows == MAX_ROWS ||
		    (is_of_heap && suspect->trend.bytes_per_hour <
					   (suspect->part == PART_FREE ? 0.5 : 2) * of_keys))
			continue;
		while (suspect->trend.bytes_per_hour < of_keys && leak <= MAX_LEAKS)
			tell_leak(verdict, run->suspects, leak++, text);
		tell_row(verdict, suspect, text);
		rows++;
	}
	while (leak <= MAX_LEAKS)
		tell_leak(verdict, run->suspects, leak++, text);
}

/* Each process is judged by itself, so none of them shows this. */
static void tell_of_more_processes(const struct verdict *verdict, GString *text)
{
	g_autoptr(GArray) trends = growth_find_trends(verdict->process_growth);
	if (trends && trends->len)
		g_string_append_printf(
			text,
			"Suspect: the number of processes grows by %s an hour; look at what starts them, and why they do not end.\n",
			text_count((uint64_t)g_array_index(trends, struct trend, 0).bytes_per_hour)
				.text);
}

static void tell_limit(const struct verdict *verdict, GString *text)
{
	g_autoptr(GArray) trends = growth_find_trends(verdict->growth);
	if (!verdict->status.memory_limit || !trends || !trends->len)
		return;
	double hours = (double)verdict->status.headroom /
		       g_array_index(trends, struct trend, 0).bytes_per_hour;
	g_string_append_printf(text,
			       "At this rate the memory limit of %s is reached in about %s.\n",
			       text_size(verdict->status.memory_limit).text,
			       text_duration((uint64_t)(MIN(hours, 1e6) * NS_PER_HOUR)).text);
}

static void tell_of_no_suspects(const struct verdict *verdict, struct judged judged, GString *text)
{
	g_autoptr(GArray) trends = growth_find_trends(verdict->growth);
	if (!trends) {
		g_string_append_printf(
			text, "It is too early to tell what grows: that takes %d samples.\n",
			GROWTH_MIN_SAMPLES);
	} else if (trends->len ||
		   growth_recent_rise(verdict->growth, TOTAL) >= tolerance(verdict)) {
		g_string_append_printf(
			text,
			"%s is still rising, though no one key or part has grown steadily; it is too early to tell, so watch it for longer.\n",
			measure(verdict));
	} else if (launcher_is_outweighed(&verdict->status)) {
		g_string_append(
			text,
			"This process does not grow, but that says nothing of the service.\n");
	} else if (verdict->flaw || verdict->skipped || judged.too_brief > judged.enough) {
		g_string_append_printf(text, "%s is level, but not all of it could be judged.\n",
				       measure(verdict));
	} else {
		g_string_append_printf(text, "No suspects: nothing grows%s.\n",
				       whole_change(verdict) >= tolerance(verdict)
					       ? " now, as the memory has levelled off"
					       : "");
	}
}

static void tell_of_gaps(const struct verdict *verdict, struct judged judged, GString *text)
{
	if (launcher_is_outweighed(&verdict->status))
		g_string_append_printf(
			text,
			"Its children hold most of the memory (%s), and were not watched; use --tree.\n",
			text_size(verdict->status.descendants_bytes).text);
	if (judged.too_brief && verdict->is_of_service)
		g_string_append_printf(
			text,
			"%u process%s ended within %d samples, too soon to be judged; a shorter --interval would see more.\n",
			judged.too_brief, judged.too_brief == 1 ? "" : "es", GROWTH_MIN_SAMPLES);
	if (verdict->flaw)
		append_named(text, "The census is partial: ", verdict->flaw, ".\n");
	if (verdict->skipped) {
		g_string_append_printf(
			text, "Nothing is known after %s into the run, as %s skipped",
			text_duration(verdict->last.elapsed_ns).text,
			verdict->skipped == 1 ? "the last sample was" : "all later samples were");
		append_named(text, ": ", verdict->skip_reason, ".\n");
	}
}

char *verdict_write(const struct verdict *verdict, const struct run *run, struct judged judged)
{
	if (!verdict->samples)
		return NULL;
	GString *text = g_string_new(NULL);
	tell_change(verdict, text);
	if (whole_change(verdict) >= tolerance(verdict))
		tell_parts(verdict, text);
	size_t before = text->len;
	tell_suspects(verdict, run, text);
	tell_of_more_processes(verdict, text);
	if (text->len == before)
		tell_of_no_suspects(verdict, judged, text);
	tell_limit(verdict, text);
	tell_of_gaps(verdict, judged, text);
	return g_strchomp(g_string_free(text, FALSE));
}
