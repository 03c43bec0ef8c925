#include "tests/support/fuzz.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "census/analysis.h"
#include "source/open.h"

enum {
	MAX_MUTATIONS = 4,
	MAX_SPAN = 64,
};

void fuzz_add_seed(GPtrArray *seeds, const void *bytes, size_t size)
{
	g_ptr_array_add(seeds, g_bytes_new(bytes, size));
}

static GPtrArray *make_seeds(const struct fuzz_harness *harness)
{
	GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	harness->seed(seeds);
	assert_true(seeds->len > 0);
	return seeds;
}

static void mutate(GByteArray *input, GRand *random)
{
	static const uint64_t edges[] = {0,         1,          0x7f,       0x80,      0xffff,
					 INT32_MAX, UINT32_MAX, 1ULL << 47, INT64_MAX, UINT64_MAX};
	int length = (int)input->len;
	size_t at = g_rand_int_range(random, 0, length), from = g_rand_int_range(random, 0, length);
	size_t span = g_rand_int_range(random, 1, MAX_SPAN),
	       width = 1U << g_rand_int_range(random, 0, 4);
	switch (g_rand_int_range(random, 0, 10)) {
	case 0:
		g_byte_array_set_size(input, at);
		break;
	case 1:
		g_byte_array_remove_range(input, at, MIN(span, length - at));
		break;
	case 2:
		span = MIN(span, length - at);
		g_byte_array_set_size(input, length + span);
		memmove(input->data + at + span, input->data + at, length - at);
		break;
	case 3:
		memmove(input->data + at, input->data + from, MIN(span, length - MAX(at, from)));
		break;
	case 4:
	case 5:
		memcpy(input->data + at, &edges[g_rand_int_range(random, 0, G_N_ELEMENTS(edges))],
		       MIN(width, length - at));
		break;
	case 6:
	case 7:
		input->data[at] = g_rand_int(random);
		break;
	default:
		input->data[at] ^= 1 << g_rand_int_range(random, 0, 8);
	}
}

void fuzz_run(const struct fuzz_harness *harness)
{
	g_autoptr(GPtrArray) seeds = make_seeds(harness);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (unsigned round = 0; round < seeds->len + harness->rounds; round++) {
		g_autoptr(GByteArray) input =
			g_bytes_unref_to_array(g_bytes_ref(seeds->pdata[round % seeds->len]));
		int mutations =
			round < seeds->len ? 0 : g_rand_int_range(random, 1, MAX_MUTATIONS + 1);
		while (mutations-- > 0 && input->len > 0)
			mutate(input, random);
		/* Of the exact size, so that a sanitizer sees a read past its end. */
		g_autofree uint8_t *bytes =
			input->len ? g_memdup2(input->data, input->len) : g_malloc0(1);
		harness->feed(bytes, input->len);
	}
}

const char *fuzz_file(const void *bytes, size_t size)
{
	static int fd = -1;
	static char path[32];
	if (fd < 0)
		fd = memfd_create("input", MFD_CLOEXEC);
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

bool fuzz_analyse(const void *bytes, size_t size)
{
	static const struct source_options options;
	g_autoptr(GError) error = NULL;
	OWNED(source) source = source_open(fuzz_file(bytes, size), &options, &error);
	OWNED(analysis)
	analysis = source ? analysis_create(&(struct analysis_options){.jobs = 1}, &error) : NULL;
	bool analysed = analysis && analysis_capture(analysis, source, 0, &error);
	assert_true(analysed == !error);
	return analysed;
}

/* Writes the seeds into the corpus, which is libFuzzer's last argument. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	g_autoptr(GPtrArray) seeds = make_seeds(&fuzz_harness);
	for (unsigned i = 0; i < seeds->len; i++) {
		g_autofree char *path = g_strdup_printf("%s/seed-%u", (*argv)[*argc - 1], i);
		size_t size;
		const char *bytes = g_bytes_get_data(seeds->pdata[i], &size);
		g_file_set_contents(path, bytes ?: "", (gssize)size, NULL);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_harness.feed(bytes, size);
	return 0;
}
