#include "report/folder/thinning.h"

enum {
	MAX_SAMPLES = 2000,
	MAX_HISTORIES = 600,
	MAX_HISTORY_ROWS = 220000, /* about 6 MB of JSON */
	ROWS_PER_PROCESS = 4,      /* as much JSON as a process's own figures take */
	MAX_MARKS = 1000,
	RECENT_SAMPLES = 30, /* these stay as they are */
};

/*
 * A bucket keeps the sample that is highest in each of these, and histories only for the first two.
 */
enum peak {
	PEAK_ALLOCATED,
	PEAK_RSS,
	HISTORY_PEAKS,
	PEAK_PAUSE = HISTORY_PEAKS,
	PEAK_CENSUS_TIME,
	PEAK_TROUBLE,
	SAMPLE_PEAKS
};

static double height_of(const struct recorded_sample *sample, enum peak peak)
{
	static const enum recorded_figure figures[] = {RECORDED_ALLOCATED, RECORDED_RSS,
						       RECORDED_PAUSE_MS, RECORDED_CENSUS_MS};
	if (peak == PEAK_TROUBLE)
		return 2 * sample->skipped + sample->partial;
	return sample->figures[figures[peak]];
}

/* Marks the peaks among samples[start..end), or only among those that have histories. */
static void mark_peaks(struct recorded_sample **samples, unsigned start, unsigned end,
		       bool of_histories, bool *kept)
{
	for (enum peak peak = 0; peak < (of_histories ? HISTORY_PEAKS : SAMPLE_PEAKS); peak++) {
		int best = -1;
		for (unsigned i = start; i < end; i++) {
			if (of_histories && !samples[i]->histories)
				continue;
			if (best < 0 ||
			    height_of(samples[i], peak) >= height_of(samples[best], peak))
				best = i;
		}
		if (best >= 0)
			kept[best] = true;
	}
}

/* A flag for each sample: whether it stays, at this stride. */
static bool *choose(const struct run_reader *run, uint64_t stride, bool of_histories)
{
	struct recorded_sample **samples = (struct recorded_sample **)run->samples->pdata;
	const struct recorded_sample *latest = recorded_run_latest(run);
	unsigned count = run->samples->len, old = count - MIN(count, RECENT_SAMPLES);
	bool *kept = g_new(bool, count);
	for (unsigned i = 0; i < count; i++)
		kept[i] = i >= old || samples[i]->pinned || samples[i] == latest ||
			  (!of_histories && samples[i]->histories);
	for (unsigned start = 0, end = 0; start < old; start = end) {
		while (end < old &&
		       samples[end]->number / stride == samples[start]->number / stride)
			end++;
		mark_peaks(samples, start, end, of_histories, kept);
	}
	return kept;
}

static size_t count_rows(const struct recorded_sample *sample)
{
	size_t rows = sample->memory ? sample->memory->len : 0;
	FOR_EACH_POINTER (const GArray, history, sample->histories)
		rows += history->len;
	if (sample->processes)
		FOR_EACH_IN (const struct recorded_process, process, sample->processes)
			rows += ROWS_PER_PROCESS + process->rows->len;
	return rows;
}

/* Returns whether what is left is within the limits. */
static bool drop_histories(struct run_reader *run)
{
	bool *kept = choose(run, run->history_stride, true);
	size_t histories = 0, rows = 0;
	for (unsigned i = 0; i < run->samples->len; i++) {
		struct recorded_sample *sample = run->samples->pdata[i];
		if (!kept[i])
			recorded_run_drop_rows(sample);
		if (!sample->histories)
			continue;
		histories++;
		rows += count_rows(sample);
	}
	g_free(kept);
	/* However many keys there are, a chart needs some points. */
	bool few = histories <= 4 * RECENT_SAMPLES;
	return histories <= MAX_HISTORIES && (rows <= MAX_HISTORY_ROWS || few);
}

/* Moves those that stay to the front, in order, for the array to free the rest. Frees the flags. */
static void keep_only(GPtrArray *array, bool *kept)
{
	unsigned count = 0;
	for (unsigned i = 0; i < array->len; i++) {
		if (kept[i]) {
			void *staying = array->pdata[i];
			array->pdata[i] = array->pdata[count];
			array->pdata[count++] = staying;
		}
	}
	g_ptr_array_set_size(array, count);
	g_free(kept);
}

static bool drop_samples(struct run_reader *run)
{
	keep_only(run->samples, choose(run, run->sample_stride, false));
	return run->samples->len <= MAX_SAMPLES;
}

void thinning_limit_samples(struct run_reader *run)
{
	const uint64_t widest = UINT64_C(1) << 63;
	while (!drop_histories(run) && run->history_stride < widest)
		run->history_stride *= 2;
	while (!drop_samples(run) && run->sample_stride < widest)
		run->sample_stride *= 2;
}

void thinning_limit_marks(struct run_reader *run)
{
	if (run->marks->len <= MAX_MARKS)
		return;
	bool *kept = g_new(bool, run->marks->len);
	for (unsigned i = 0; i < run->marks->len; i++)
		kept[i] = i % 2 == 0;
	keep_only(run->marks, kept);
	run->mark_stride *= 2;
}
