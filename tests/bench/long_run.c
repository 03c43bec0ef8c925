/*
 * long_run DIR SAMPLES: writes a run with 250 keys in each of its two censuses, and 30 rows of
 * memory. Every 50th sample also rewrites the page, and prints its number and the processor's
 * milliseconds for it all.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "report/http/page.h"
#include "tests/support/made_up_run.h"

enum {
	KEYS = 250,
	MEMORY_ROWS = 30,
	TIMED_EVERY = 50
};

/* Steady growth, sawtooths and noise. */
static uint64_t total(uint64_t sample, unsigned key)
{
	uint64_t base = (UINT64_C(200) << 20) / (key + 1);
	uint64_t trend = key % 3 == 0 ? sample : sample % (500 + 37 * key);
	return base + base * trend / 5000 + g_random_int_range(0, (int)(base / 50));
}

static GArray *make_rows(uint64_t sample)
{
	GArray *rows = memory_rows_create();
	for (unsigned i = 0; i < MEMORY_ROWS; i++) {
		uint64_t size = total(sample, i);
		struct memory_row row = {
			i % PART_COUNT, g_strdup_printf("row %u", i), size, size, 0, 1};
		g_array_append_val(rows, row);
	}
	return rows;
}

int main(int count, char **arguments)
{
	if (count != 3)
		return EXIT_FAILURE;
	g_random_set_seed(1);
	OWNED(run_writer) writer = made_up_run_create(arguments[1]);
	OWNED(page) page = page_create(arguments[1]);
	for (uint64_t number = 1; number <= strtoull(arguments[2], NULL, 10); number++) {
		bool timed = number % TIMED_EVERY == 0;
		struct sample sample = {.number = number,
					.method = "fork",
					.pause_ns = g_random_int_range(2000, 4000) * NS_PER_US,
					.census_ns = g_random_int_range(300, 400) * NS_PER_MS,
					.memory.other = g_random_int_range(400, 440) << 20};
		sample_add_process(&sample, (struct process_sample){.pid = 1,
								    .name = g_strdup("shop"),
								    .rows = make_rows(number)});
		uint64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
		made_up_run_add(writer, sample, KEYS, total);
		g_array_unref(sample.processes);
		GError *error = NULL;
		if (!page_update(page, timed, &error))
			g_assert_no_error(error);
		if (timed)
			printf("%" PRIu64 " %.3f\n", number,
			       (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / NS_PER_MS);
	}
	return EXIT_SUCCESS;
}
