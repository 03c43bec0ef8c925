#include "run/suspects.h"

#include <string.h>

#include "report/folder/holders_file.h"
#include "report/text/message.h"

enum {
	MAX_SUSPECTS = 50,
	MAX_WISHES = 16,
	KEPT_PATHS = 10,
};

struct suspects {
	struct run *run;
	struct run_writer *writer;
	const struct selection_options *filters;
	GPtrArray *watches;                 /* of the living processes */
	GArray *of_ended, *of_ended_memory; /* struct suspect */
	struct judged ended;
	GQueue wishes;
	bool has_new_wish;

	GString *text;      /* holders.json as of the latest paths; empty if there are none */
	uint64_t allocated; /* when they were found */
	bool has_new_paths, is_at_peak; /* the second: the peak's folder has that text */
	uint64_t first_sample;          /* while its folder has no paths */
	bool has_first;
};

struct suspects *suspects_create(struct run *run, struct run_writer *writer,
				 const struct selection_options *filters)
{
	struct suspects suspects = {run,
				    writer,
				    filters,
				    g_ptr_array_new_with_free_func((GDestroyNotify)watch_destroy),
				    suspect_list_create(),
				    suspect_list_create(),
				    .text = g_string_new(NULL)};
	return g_memdup2(&suspects, sizeof(suspects));
}

void suspects_destroy(struct suspects *suspects)
{
	g_ptr_array_unref(suspects->watches);
	g_array_unref(suspects->of_ended);
	g_array_unref(suspects->of_ended_memory);
	g_queue_clear_full(&suspects->wishes, g_free);
	g_string_free(suspects->text, TRUE);
	g_free(suspects);
}

void suspects_wish_for(struct suspects *suspects, const char *key)
{
	g_queue_push_head(&suspects->wishes, g_strdup(key));
	if (suspects->wishes.length > MAX_WISHES)
		g_free(g_queue_pop_tail(&suspects->wishes));
	suspects->has_new_wish = true;
}

static struct occasion occasion_of(const struct suspects *suspects, const struct sample *sample)
{
	return (struct occasion){sample, suspects->filters, &suspects->wishes,
				 suspects->has_new_wish};
}

void suspects_add_process(struct suspects *suspects, const struct counted *counted,
			  const struct sample *sample)
{
	struct watch *watch = NULL;
	FOR_EACH_POINTER (struct watch, each, suspects->watches)
		watch = each->pid == counted->process->pid ? each : watch;
	if (!watch)
		g_ptr_array_add(suspects->watches, watch = watch_create(counted->process->pid));
	struct occasion occasion = occasion_of(suspects, sample);
	watch_add(watch, counted, &occasion);
	suspects->has_new_paths |= watch->holders && watch->holders->sample == sample->number;
}

static struct suspect *find_same(const GArray *list, const struct suspect *suspect)
{
	FOR_EACH_IN (struct suspect, each, list)
		if (each->part == suspect->part && g_str_equal(each->trend.key, suspect->trend.key))
			return each;
	return NULL;
}

static struct suspect *add_from(GArray *list, const struct suspect *suspect,
				const struct watch *watch)
{
	struct suspect own = *suspect;
	own.process_name = watch->name;
	own.pids[own.process_count++] = watch->pid;
	own.is_alike = true;
	return suspect_list_add(list, &own);
}

/* The path is that of the first process, and the figures are sums. */
static void merge(GArray *list, const GArray *more, const struct watch *watch)
{
	FOR_EACH_IN (const struct suspect, suspect, more) {
		struct suspect *same = find_same(list, suspect);
		if (!same) {
			add_from(list, suspect, watch);
			continue;
		}
		struct trend *sum = &same->trend;
		double ratio =
			suspect->trend.bytes_per_hour * same->process_count / sum->bytes_per_hour;
		same->is_alike &= ratio > 0.5 && ratio < 2;
		same->is_doubtful |= g_strcmp0(same->fields, suspect->fields) != 0;
		/* One name stands for all the pids, so it must be that of each. */
		if (g_strcmp0(same->process_name, watch->name) != 0)
			g_clear_pointer(&same->process_name, g_free);
		if (same->process_count < SUSPECT_PIDS)
			same->pids[same->process_count] = watch->pid;
		same->process_count++;
		sum->bytes_per_hour += suspect->trend.bytes_per_hour;
		sum->objects_per_hour += suspect->trend.objects_per_hour;
		sum->since_ns = MIN(sum->since_ns, suspect->trend.since_ns);
		sum->growth += suspect->trend.growth;
		sum->total += suspect->trend.total;
		sum->count += suspect->trend.count;
	}
}

static void keep_of_ended(GArray *kept, const GArray *last, const struct watch *watch)
{
	FOR_EACH_IN (const struct suspect, suspect, last) {
		const struct suspect *same = find_same(kept, suspect);
		if (same || kept->len == MAX_SUSPECTS)
			g_array_remove_index(kept,
					     same ? same - (const struct suspect *)kept->data : 0);
		add_from(kept, suspect, watch)->has_ended = true;
	}
}

static bool is_in(const struct sample *sample, uint32_t pid)
{
	FOR_EACH_IN (const struct process_sample, process, sample->processes)
		if (process->pid == pid)
			return true;
	return false;
}

static void retire_watches(struct suspects *suspects, const struct sample *sample)
{
	for (guint i = suspects->watches->len; i--;) {
		const struct watch *watch = suspects->watches->pdata[i];
		if (is_in(sample, watch->pid))
			continue;
		keep_of_ended(suspects->of_ended, watch->suspects, watch);
		keep_of_ended(suspects->of_ended_memory, watch->memory_suspects, watch);
		*(watch->sample_count < GROWTH_MIN_SAMPLES ? &suspects->ended.too_brief
							   : &suspects->ended.enough) += 1;
		/* A restarted program's paths say nothing of the next one's. */
		suspects->has_new_paths |= !sample->is_of_service;
		g_ptr_array_remove_index(suspects->watches, i);
	}
}

static int compare_suspects(const void *left, const void *right)
{
	const struct trend *a = left, *b = right;
	return ORDER(b->bytes_per_hour, a->bytes_per_hour) ?: strcmp(a->key, b->key);
}

static void list_suspects(const struct suspects *suspects, GArray *list, bool is_of_memory)
{
	g_array_set_size(list, 0);
	FOR_EACH_POINTER (const struct watch, watch, suspects->watches)
		merge(list, is_of_memory ? watch->memory_suspects : watch->suspects, watch);
	FOR_EACH_IN (const struct suspect, suspect,
		     is_of_memory ? suspects->of_ended_memory : suspects->of_ended)
		if (!find_same(list, suspect))
			suspect_list_add(list, suspect);
	g_array_sort(list, compare_suspects);
	g_array_set_size(list, MIN(list->len, MAX_SUSPECTS));
}

static bool lies_in(const struct suspect *inner, const struct suspect *outer)
{
	return inner->fields && outer->fields && inner->has_ended == outer->has_ended &&
	       strncmp(inner->fields, outer->fields, outer->container) == 0;
}

/* Keys are of one leak if one's path leads through the container in which the other grows. */
static void group_leaks(GArray *list)
{
	struct suspect *all = (struct suspect *)list->data;
	unsigned outermost[MAX_SUSPECTS];
	double rates[MAX_SUSPECTS] = {0};
	for (unsigned i = 0; i < list->len; i++) {
		outermost[i] = i;
		for (unsigned k = list->len; k--;)
			if (lies_in(&all[i], &all[k]) &&
			    all[k].container <= all[outermost[i]].container)
				outermost[i] = k;
		rates[outermost[i]] += all[i].trend.bytes_per_hour;
	}
	for (unsigned i = 0; i < list->len; i++) {
		unsigned own = outermost[i];
		all[i].leak = 1;
		for (unsigned k = 0; k < list->len; k++)
			all[i].leak += rates[k] > rates[own] || (rates[k] == rates[own] && k < own);
	}
}

static void update_run(struct suspects *suspects)
{
	list_suspects(suspects, suspects->run->suspects, false);
	list_suspects(suspects, suspects->run->memory_suspects, true);
	group_leaks(suspects->run->suspects);
}

static int compare_keys(const void *left, const void *right)
{
	const struct key_holders *a = left, *b = right;
	return ORDER(b->paths->sum.total, a->paths->sum.total) ?: strcmp(a->key, b->key);
}

/* The paths of all processes together, with the outline of the largest. */
static void write_text(struct suspects *suspects, const struct sample *sample)
{
	OWNED(run_holders) sum = run_holders_create(sample->number, sample->elapsed_ns);
	const struct watch *largest = NULL;
	FOR_EACH_POINTER (const struct watch, watch, suspects->watches) {
		if (!watch->holders)
			continue;
		FOR_EACH_IN (const struct key_holders, held, watch->holders->keys)
			run_holders_add(sum, held, KEPT_PATHS);
		largest = !largest || watch->allocated > largest->allocated ? watch : largest;
	}
	g_array_sort(sum->keys, compare_keys);
	sum->flaw = g_strdup(sample->reason);
	sum->outline = largest ? g_array_ref(largest->holders->outline) : NULL;
	sum->outline_pid = largest ? largest->pid : 0;
	holders_file_append(g_string_truncate(suspects->text, 0), sum);
}

static void save(const struct suspects *suspects, const char *folder)
{
	g_autofree char *name = g_build_filename(folder, HOLDERS_FILE, NULL);
	g_autoptr(GError) error = NULL;
	if (!run_writer_replace(suspects->writer, name, suspects->text, &error))
		message_say_once("the paths were not kept: %s", error->message);
}

static void save_for_sample(const struct suspects *suspects, uint64_t number)
{
	g_autofree char *folder = g_strdup_printf("kept/%" G_GUINT64_FORMAT, number);
	save(suspects, folder);
}

static void save_new_paths(struct suspects *suspects, const struct sample *sample)
{
	write_text(suspects, sample);
	suspects->has_new_paths = suspects->is_at_peak = false;
	/* A program that tidies up on its way out must not take the answer with it. */
	bool has_emptied = sample_is_at_exit(sample) &&
			   (suspects->run->suspects->len ||
			    sample->memory.allocated < suspects->allocated / 10 * 9);
	if (!has_emptied) {
		save(suspects, "");
		suspects->allocated = sample->memory.allocated;
	}
	if (sample->label)
		save_for_sample(suspects, sample->number);
	if (!suspects->has_first && !(sample->label && sample->number == suspects->first_sample))
		save_for_sample(suspects, suspects->first_sample);
	suspects->has_first = true;
}

static void save_paths(struct suspects *suspects, const struct sample *sample)
{
	if (suspects->has_new_paths)
		save_new_paths(suspects, sample);
	if (!suspects->is_at_peak && suspects->text->len &&
	    run_writer_is_peak(suspects->writer, sample)) {
		save(suspects, RUN_PEAK_FOLDER);
		suspects->is_at_peak = true;
	}
}

void suspects_end_sample(struct suspects *suspects, const struct sample *sample)
{
	suspects->has_new_wish = false;
	suspects->first_sample = suspects->first_sample ?: sample->number;
	retire_watches(suspects, sample);
	update_run(suspects);
	save_paths(suspects, sample);
}

void suspects_finish(struct suspects *suspects, const struct sample *sample,
		     struct analysis *analysis)
{
	struct watch *watch = suspects->watches->pdata[0];
	const struct run_holders *before = watch->holders;
	struct occasion occasion = occasion_of(suspects, sample);
	if (before && before->sample == sample->number)
		return;
	watch_finish(watch, analysis, &occasion);
	suspects->has_new_paths = watch->holders && watch->holders->sample == sample->number;
	update_run(suspects);
	save_paths(suspects, sample);
}

struct judged suspects_judged(const struct suspects *suspects)
{
	struct judged judged = suspects->ended;
	FOR_EACH_POINTER (const struct watch, watch, suspects->watches)
		judged.enough += watch->sample_count >= GROWTH_MIN_SAMPLES;
	return judged;
}
