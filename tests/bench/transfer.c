/*
 * Times captures, from the request to the last page in place, beside a copy of as many bytes:
 *
 *	transfer STUB TARGET ROUNDS [KEY]
 *
 * It prints a line for each round: the capture's ms, the copy's ms, and the MB.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/big_array.h"
#include "base/clock.h"
#include "source/open.h"
#include "source/source.h"

static double ms_since(uint64_t start)
{
	return (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_MS;
}

static bool time_round(struct source *source, struct image *image, struct big_array *copy,
		       GError **error)
{
	OWNED(plan) plan = plan_create();
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	if (!source_capture(source, plan, 0, image, error))
		return false;
	double capture_ms = ms_since(start);

	uint64_t size = ranges_common_size(image->pages, (struct range){0, TARGET_ADDRESS_END});
	start = clock_ns(CLOCK_MONOTONIC);
	uint8_t *into = big_array_reserve(copy, size);
	for (size_t i = 0; i < image->pages->len; i++) {
		struct range pages = ranges_at(image->pages, i);
		into = mempcpy(into, image_bytes(image, pages.start), range_size(pages));
	}
	printf("%.1f %.1f %.0f\n", capture_ms, ms_since(start), (double)size / 1e6);
	return true;
}

static bool run(char **arguments, GError **error)
{
	struct source_options options = {.max_pause_ns = 10 * NS_PER_SECOND,
					 .stub_path = arguments[0],
					 .psk_file = arguments[3]};
	OWNED(source) source = source_open(arguments[1], &options, error);
	OWNED(image) image = image_create();
	struct big_array copy = {0};
	bool works = source && source_modules(source, error);
	for (int round = 0; works && round < atoi(arguments[2]); round++) {
		/* So that a relay sends all of it each time. */
		image->id = 0;
		works = time_round(source, image, &copy, error);
		/* The stub ends the target's copy meanwhile, as it does between real samples. */
		g_usleep(G_USEC_PER_SEC / 20);
	}
	big_array_release(&copy);
	return works;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	if ((argc == 4 || argc == 5) && run(argv + 1, &error))
		return 0;
	fprintf(stderr, "%s\n",
		error ? error->message : "usage: transfer STUB TARGET ROUNDS [KEY]");
	return 1;
}
