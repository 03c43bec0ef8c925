/* An input is the files of a run's folder, with a form feed between each and the next. */
#include <string.h>
#include <unistd.h>

#include "report/export/export.h"
#include "report/http/api.h"
#include "report/http/metrics.h"
#include "tests/support/fuzz.h"

static const char *const names[] = {"samples.csv", "history.csv", "census.csv",
				    "marks.csv",   "run.json",    "holders.json"};

static void seed(GPtrArray *seeds)
{
	static const char run[] =
		"sample,time,seconds,label,status,rss,allocated\n"
		"1,2025-01-01T00:00:00Z,0.5,warm,ok,4096,48\n2,,1.5,,skipped,4096,\n3,,2,,ok,1,96\n\f"
		"sample,seconds,key,total,count\n1,0.5,\"a,\n\"\"b\",48,1\n3,2,node,96,2\n4,3,x,1,1\n\f"
		"key,total,count\nnode,96,2\n\f"
		"seconds,label\n1.25,</script>\n\f"
		"{\"ended\":{},\"suspects\":[{\"key\":\"node\",\"bytes_per_hour\":1}]}\f"
		"{\"sample\":3,\"keys\":[{\"key\":\"node\",\"paths\":[{\"total\":48,\"count\":1,"
		"\"steps\":[{\"text\":\"list\"},{\"text\":\"node\"}]}]}]}";
	fuzz_add_seed(seeds, run, strlen(run));
}

static void read_every_way(const char *folder)
{
	OWNED(run_reader) run = run_reader_open(folder, NULL);
	if (!run)
		return;
	g_autoptr(GString) out = g_string_new(NULL);
	for (const struct api_route *route = api_routes; route->name; route++) {
		if (!route->write(g_string_truncate(out, 0), run, &(struct api_query){0}, NULL))
			continue;
		json_auto_t *document =
			json_loads(out->str, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
		assert_non_null(document);
	}
	metrics_append(out, run);
	assert_true(g_utf8_validate(out->str, out->len, NULL));
	g_autoptr(GError) hp_error = NULL, pprof_error = NULL;
	assert_true(export_hp(out, folder, &hp_error) == !hp_error);
	assert_true(export_pprof(out, folder, &pprof_error) == !pprof_error);
}

static void feed(const uint8_t *bytes, size_t size)
{
	g_autofree char *folder = g_dir_make_tmp("heapcensus-fuzz-XXXXXX", NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0, at = 0; i < G_N_ELEMENTS(names) && at < size; i++) {
		const uint8_t *end = memchr(bytes + at, '\f', size - at);
		size_t length = end ? (size_t)(end - bytes) - at : size - at;
		g_ptr_array_add(paths, g_build_filename(folder, names[i], NULL));
		assert_true(g_file_set_contents_full(paths->pdata[i], (const char *)bytes + at,
						     length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
		at += length + 1;
	}
	read_every_way(folder);
	for (unsigned i = 0; i < paths->len; i++)
		unlink(paths->pdata[i]);
	rmdir(folder);
}

FUZZ_TEST(any_folder_is_refused_or_gives_valid_documents, .seed = seed, .feed = feed, .rounds = 200)
