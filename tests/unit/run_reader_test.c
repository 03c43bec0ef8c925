#include "report/folder/run_reader.h"

#include <stdio.h>

#include "tests/support/testing.h"

#define SAMPLE_HEADER "sample,seconds,label,status,pause_ms,allocated,rss\n"
#define HISTORY_HEADER "sample,seconds,key,total,count\n"

enum {
	LONG_RUN = 9000,
	LABELLED = 777,
	HEAP_PEAK = 1234,
	RSS_PEAK = 2345,
	PAUSE_PEAK = 3457,
	SKIPPED = 4567
};

static void append(const char *name, const char *text)
{
	FILE *file = fopen(testing_scratch(name), "ae");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static struct run_reader *begin(void)
{
	append("samples.csv", SAMPLE_HEADER);
	append("history.csv", HISTORY_HEADER);
	return testing_defer((GDestroyNotify)run_reader_destroy,
			     run_reader_create(testing_scratch("")));
}

static void update(struct run_reader *run)
{
	GError *error = NULL;
	if (!run_reader_update(run, &error))
		assert_no_error(error);
}

static const GArray *history_of(const struct run_reader *run, uint64_t number)
{
	const struct recorded_sample *sample = recorded_run_find_sample(run, number);
	assert_non_null(sample);
	assert_non_null(sample->histories);
	return sample->histories->pdata[0];
}

static unsigned total_at(unsigned number)
{
	return number == HEAP_PEAK ? 900000 : 1000 + number * 7919 % 1009;
}

static void append_samples(unsigned first, unsigned last)
{
	g_autoptr(GString) samples = g_string_new(NULL), history = g_string_new(NULL);
	for (unsigned n = first; n <= last; n++) {
		g_string_append_printf(samples, "%u,%u,%s,%s,%u,%u,%u\n", n, n,
				       n == LABELLED ? "warm" : "", n == SKIPPED ? "skipped" : "ok",
				       n == PAUSE_PEAK ? 250 : n % 7, total_at(n),
				       n == RSS_PEAK ? 9000000 : 5000 + n * 31 % 997);
		if (n != SKIPPED)
			g_string_append_printf(history, "%u,%u,node,%u,1\n", n, n, total_at(n));
	}
	append("history.csv", history->str);
	append("samples.csv", samples->str);
}

static void assert_thinned_to_peaks(const struct run_reader *run)
{
	unsigned histories = 0;
	uint64_t previous = 0;
	for (unsigned i = 0; i < run->samples->len; i++) {
		const struct recorded_sample *sample = run->samples->pdata[i];
		if (!sample->histories)
			continue;
		const GArray *rows = history_of(run, sample->number);
		assert_int_equal(rows->len, 1);
		assert_int_equal(g_array_index(rows, struct census_row, 0).total,
				 total_at(sample->number));
		assert_in_range(sample->number - previous, 1, LONG_RUN / 50);
		previous = sample->number;
		histories++;
	}
	assert_in_range(histories, 200, 600);
	assert_in_range(run->samples->len, histories, 2000);
	assert_int_equal(run->sample_count, LONG_RUN);
	const uint64_t whole[] = {1, LABELLED, HEAP_PEAK, RSS_PEAK, LONG_RUN - 1, LONG_RUN};
	for (size_t i = 0; i < G_N_ELEMENTS(whole); i++)
		history_of(run, whole[i]);
	assert_non_null(recorded_run_find_sample(run, PAUSE_PEAK));
	assert_non_null(recorded_run_find_sample(run, SKIPPED));
}

TEST(a_long_run_keeps_its_peaks_whether_followed_or_read_at_once)
{
	struct run_reader *followed = begin();
	for (unsigned first = 1; first <= LONG_RUN; first += 90) {
		append_samples(first, first + 89);
		update(followed);
	}
	assert_thinned_to_peaks(followed);
	OWNED(run_reader) whole = run_reader_create(testing_scratch(""));
	update(whole);
	assert_thinned_to_peaks(whole);
}

TEST(a_sample_is_seen_whole_or_not_at_all_wherever_the_writer_is)
{
	struct run_reader *run = begin();
	const char *const writes[][2] = {
		{"history.csv", "12,1.5,\"two\n13,\"\"lines\"\"\",700,2\n12,1.5,b,30,1\n"},
		{"samples.csv", "12,1.5,,ok,1,730,4096\n"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(writes); i++) {
		for (const char *at = writes[i][1]; *at; at++) {
			update(run);
			assert_int_equal(run->samples->len, 0);
			append(writes[i][0], (char[]){*at, '\0'});
		}
	}
	update(run);
	const GArray *rows = history_of(run, 12);
	assert_int_equal(rows->len, 2);
	assert_string_equal(g_array_index(rows, struct census_row, 0).key, "two\n13,\"lines\"");
	assert_int_equal(recorded_run_latest(run)->figures[RECORDED_RSS], 4096);
}

TEST(rows_that_a_spreadsheet_sorted_go_to_their_samples)
{
	struct run_reader *run = begin();
	append("history.csv", "3,3,a,99,1\n2,2,a,20,1\n1,1,a,10,1\n2,2,b,2,1\n");
	append("samples.csv", "2,2,,ok,1,22,1\n1,1,,ok,1,10,1\n");
	update(run);
	assert_int_equal(recorded_run_latest(run)->number, 2);
	append("samples.csv", "3,3,,ok,1,99,1\n");
	update(run);
	assert_int_equal(history_of(run, 1)->len, 1);
	assert_int_equal(history_of(run, 2)->len, 2);
	assert_int_equal(history_of(run, 3)->len, 1);
}

TEST(a_description_cannot_name_a_file_outside_the_folder)
{
	struct run_reader *run = begin();
	append("run.json", "{\"views\":[{\"by\":\"x\",\"census\":\"../a\",\"history\":\"b\"}]}");
	update(run);
	assert_int_equal(recorded_run_find_view(run, "x"), -1);
}

TEST(countless_marks_stay_bounded_and_span_the_run)
{
	struct run_reader *run = begin();
	g_autoptr(GString) marks = g_string_new("seconds,label\n");
	for (unsigned i = 0; i < LONG_RUN; i++)
		g_string_append_printf(marks, "%u,tick\n", i);
	append("marks.csv", marks->str);
	update(run);
	assert_int_equal(run->mark_count, LONG_RUN);
	assert_in_range(run->marks->len, 500, 1000);
	const struct recorded_mark *last = run->marks->pdata[run->marks->len - 1];
	assert_in_range(last->seconds, LONG_RUN - 20, LONG_RUN);
}
