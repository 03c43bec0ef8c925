/* Go programs whose heaps are known, with DWARF and stripped. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/go.h"
#include "tests/support/run_folder.h"

static const char *output_of(struct process *command)
{
	return process_expect(command, 0)->out->str;
}

static const struct table *census_of(const char *source, const char *by)
{
	return table_parse(output_of(census_patiently(source, "--by", by, "--format", "csv")));
}

static struct subject start_zoo(const char *suffix)
{
	return go_start(go_program("zoo", suffix), NULL);
}

static void assert_zoo(const struct table *census)
{
	/* The size is that of the size class. */
	static const struct {
		const char *key;
		uint64_t count, size;
	} held[] = {
		{"main.Session", 20000, 80},
		{"[]main.Order", 20000, 80},
		{"main.Square", 20000, 48},
		{"map[string]int", 2000, 48},
		{"map[string]*main.Session", 1, 48},
		{"main.Link", 30000, 32},
		{"main.Circle", 1002, 48},
		{"main.Outer", 1002, 96},
		{"main.Tree[string]", 1023, 48},
		{"main.Wide", 1002, 896},
		{"main.InWide", 1002, 48},
		{"main.Huge", 1, 327680},
		{"main.InHuge", 3, 64},
		{"main.InChannel", 1003, 64},
		{"main.InClosure", 1003, 64},
		{"closure main.fillStructures.func1", 1003, 16},
		{"main.InAtomic", 1003, 96},
		{"main.InLiteral", 1003, 112},
		{"main.InTable", 700, 112},
		{"main.InKey", 1001, 128},
		{"main.BigValue", 1001, 176},
		{"main.InBigValue", 1001, 128},
		{"main.InSyncMap", 1001, 144},
		{"main.InLocal", 100, 80},
		{"main.InAddressed", 50, 80},
		{"main.InDefer", 40, 96},
		{"main.InSender", 25, 160},
		{"main.Sender", 30, 176},
		{"main.Receiver", 30, 176},
		{"main.Finalized", 300, 144},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(held); i++) {
		uint64_t count = table_value(census, held[i].key, "count");
		uint64_t total = table_value(census, held[i].key, "total");
		if (count != held[i].count || total != count * held[i].size)
			testing_fail("%s: %lu objects in %lu bytes, and not %lu of %lu each",
				     held[i].key, count, total, held[i].count, held[i].size);
	}
	assert_int_equal(table_value(census, "chan *main.InChannel buffer", "total"), 16384);
	assert_true(table_value(census, "map[string]*main.Session storage", "total") > 20000 * 24);
	assert_true(table_value(census, "string data", "count") > 20000);
	assert_int_equal(table_find(census, "key", "main.Inner"), -1);
	assert_int_equal(table_find(census, "key", "main.Dead"), -1);
	assert_int_equal(table_find(census, "key", "main.Garbage"), -1);
	assert_int_equal(table_sum(census, "unreachable_count"), 0);
}

static void assert_within_a_percent(const char *what, uint64_t counted, uint64_t expected)
{
	printf("%s: %lu, and the runtime says %lu\n", what, counted, expected);
	assert_in_range(counted, expected - expected / 100, expected + expected / 100);
}

TEST_BOTH_BUILDS(known_types_are_counted_exactly_and_the_sums_are_the_runtimes)
{
	struct subject zoo = start_zoo(suffix);
	uint64_t objects = subject_ask(zoo, "objects"), bytes = subject_ask(zoo, "bytes");
	const struct table *census = census_of(zoo.process->pid_text, "type");
	assert_zoo(census);
	long cleanups = subject_ask(zoo, "cleanups");
	if (cleanups)
		assert_int_equal(table_value(census, "main.InCleanup", "count"), cleanups);
	/* MemStats has the stacks apart from the heap. */
	assert_within_a_percent("objects",
				table_sum(census, "count") -
					table_value(census, "goroutine stack", "count"),
				objects);
	assert_within_a_percent("bytes",
				table_sum(census, "total") -
					table_value(census, "goroutine stack", "total"),
				bytes);
	subject_finish(zoo);
}

TEST(with_dwarf_nearly_all_bytes_have_a_type)
{
	const struct table *census = census_of(start_zoo("").process->pid_text, "evidence");
	uint64_t typed = table_value(census, "runtime", "total"), all = table_sum(census, "total");
	printf("%.2f%% have a type\n", 100.0 * typed / all);
	assert_true(typed >= all * 0.99);
}

TEST(garbage_is_free_space_and_all_memory_is_explained)
{
	struct subject zoo = start_zoo("-stripped");
	subject_ask(zoo, "bytes");
	subject_ask(zoo, "litter");
	process_expect(heapcensus("attach", zoo.process->pid_text, "-n", "1", PATIENTLY, "-o",
				  run_folder()),
		       0);
	assert_zoo(run_folder_table("census.csv"));
	const struct table *samples = run_folder_table("samples.csv");
	assert_true(table_number(samples, 0, "allocator_free") >= 50000 * 160);
	assert_true(table_number(samples, 0, "unexplained") < table_number(samples, 0, "rss") / 20);
}

static const char *first_path(const char *source, const char *key)
{
	return table_cell(table_parse(output_of(
				  heapcensus("why", source, key, "--format", "csv", PATIENTLY))),
			  0, "path");
}

TEST(paths_start_at_a_variable_or_at_a_goroutines_local)
{
	const char *pid = start_zoo("").process->pid_text;
	static const struct {
		const char *key, *start, *end;
	} paths[] = {
		{"[]main.Order", "main.sessions[] → ", "main.Session.Orders → []main.Order"},
		{"main.Link", "main.chain → main.Link.Next (repeated)", "main.Link"},
		{"main.InHuge", "main.huge", "main.Huge.Leaves[] → main.InHuge"},
		{"main.InTable", "main.table[]", "main.InTable"},
		{"main.InLiteral", "main.registry.Items", "main.InLiteral"},
		{"main.InChannel", "main.queue → chan *main.InChannel", "main.InChannel"},
		{"main.InLocal", "goroutine main.holdLocally: kept", "main.InLocal"},
		{"main.InDefer", "goroutine main.holdDeferred", "main.InDefer"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		const char *path = first_path(pid, paths[i].key);
		if (!g_str_has_prefix(path, paths[i].start) ||
		    !g_str_has_suffix(path, paths[i].end))
			testing_fail("the path to %s is %s", paths[i].key, path);
	}
}

static unsigned line_with(const char *file, const char *text)
{
	const char *source = testing_read_file(testing_source(file)), *end = strstr(source, text);
	assert_non_null(end);
	unsigned line = 1;
	for (; source < end; source++)
		line += *source == '\n';
	return line;
}

TEST_BOTH_BUILDS(goroutines_are_counted_by_where_they_started_and_wait)
{
	static const char file[] = "tests/targets/go/zoo.go";
	const struct table *census = census_of(start_zoo(suffix).process->pid_text, "source");
	const char *origin = testing_format(
		"of main.holdLocally, started by main.startGoroutines at zoo.go:%u, waiting in main.holdLocally at zoo.go:%u",
		line_with(file, "// starts the holders"), line_with(file, "// waits with a local"));
	assert_int_equal(table_value(census, testing_format("goroutine stack %s", origin), "count"),
			 100);
	assert_int_equal(table_value(census, testing_format("runtime.g %s", origin), "count"), 100);
}

static const char *shown(const char *source, const char *key)
{
	return output_of(heapcensus("show", source, key, "-n", "1", PATIENTLY));
}

TEST(objects_are_shown_as_go_writes_them)
{
	const char *pid = start_zoo("-stripped").process->pid_text;
	const char *session = shown(pid, "main.Session");
	assert_contains(session, "\"user number 1");
	assert_contains(session,
			"[{Item:\"tea\" Count:-2 Paid:true} {Item:\"\" Count:0 Paid:false}");
	assert_contains(session, "main.Square({Sides:[");
	assert_contains(shown(pid, "map[string]int"), "map[\"level\":7]");
	assert_contains(shown(pid, "map[int32]int64"), ":1 ");
	assert_contains(shown(pid, "goroutine stack"), "/zoo.go:");

	const struct table *copies =
		table_parse(output_of(census_patiently(pid, "--duplicates", "--format", "csv")));
	assert_contains(table_cell(copies, 0, "preview"), "the same text, and not a short one");
	assert_int_equal(table_number(copies, 0, "copies"), 500);
}

/* The root is a goroutine's, or a global. For the address of that, the program is asked. */
static void assert_first_suspect(const char *suffix, const char *leak, const char *key,
				 const char *root)
{
	struct subject target = go_start(go_program("leak", suffix), leak);
	if (suffix[0] && g_str_has_prefix(root, "main."))
		root = testing_format("leak-stripped+0x%lx", subject_ask(target, root));
	process_expect(heapcensus("attach", target.process->pid_text, "-n", "12", "-i", "60ms",
				  PATIENTLY, "-o", run_folder()),
		       0);
	json_t *run = testing_defer((GDestroyNotify)json_delete,
				    json_load_file(run_folder_file("run.json"), 0, NULL));
	const json_t *first = json_array_get(json_object_get(run, "suspects"), 0);
	assert_non_null(first);
	assert_string_equal(json_string_value(json_object_get(first, "key")), key);
	const char *holder = json_string_value(json_object_get(first, "holder"));
	if (!g_str_has_prefix(holder, root) || strstr(holder, "doubtful"))
		testing_fail("the holder is %s, and should start at %s", holder, root);
}

TEST_BOTH_BUILDS(a_growing_map_is_the_first_suspect)
{
	assert_first_suspect(suffix, "map", "main.Session", "main.sessions");
}

TEST_BOTH_BUILDS(a_slice_that_keeps_a_large_array_is_the_first_suspect)
{
	assert_first_suspect(suffix, "slice", "[]uint8", "main.headers");
}

TEST_BOTH_BUILDS(goroutines_blocked_on_a_channel_are_the_first_suspect)
{
	assert_first_suspect(suffix, "goroutines", "goroutine stack", "goroutine main.lookUp");
}

TEST_BOTH_BUILDS(a_list_under_a_local_is_the_first_suspect)
{
	assert_first_suspect(suffix, "local", "main.Job",
			     suffix[0] ? "goroutine main.collectJobs: stack"
				       : "goroutine main.collectJobs: backlog");
}

TEST(the_malloc_heap_of_a_cgo_program_is_in_the_same_census)
{
	const char *pid = go_start(go_program("mixed", ""), NULL).process->pid_text;
	assert_int_equal(table_value(census_of(pid, "type"), "main.Buffer", "count"), 500);
	/* Of the 500 that it has lost, a stale word may hold one or two. */
	assert_in_range(table_sum(census_of(pid, "type"), "unreachable_count"), 495, 505);
	const struct table *sizes = census_of(pid, "size");
	for (const char *const *size = ARGS("104 B", "200 B"); *size; size++) {
		assert_true(table_value(sizes, *size, "count") >= 500);
		assert_int_equal(table_value(sizes, *size, "unreachable_count"), 0);
	}
}

TEST(snapshots_and_cores_give_the_same_census)
{
	testing_need_program("gcore");
	struct subject zoo = start_zoo("-stripped");
	const char *snapshot = testing_scratch("snapshot");
	process_expect(heapcensus("snapshot", zoo.process->pid_text, "-o", snapshot, PATIENTLY), 0);
	assert_zoo(census_of(snapshot, "type"));
	assert_string_equal(
		output_of(heapcensus("census", snapshot, "--by=type2", "--format=csv", "--jobs=1")),
		output_of(
			heapcensus("census", snapshot, "--by=type2", "--format=csv", "--jobs=4")));
	process_expect(
		process_start(ARGS("gcore", "-o", testing_scratch("core"), zoo.process->pid_text),
			      NULL),
		0);
	assert_zoo(census_of(testing_scratch(testing_format("core.%d", zoo.pid)), "type"));
}

/* The copy claims another version only where that is looked up. */
TEST(another_version_is_refused_by_name)
{
	static const char mark[] = "\xff Go buildinf:";
	char *bytes;
	size_t size;
	assert_true(g_file_get_contents(go_program("leak", "-stripped"), &bytes, &size, NULL));
	testing_defer(g_free, bytes);
	char *header = memmem(bytes, size, mark, strlen(mark));
	assert_non_null(header);
	char *version = memmem(header, size - (header - bytes), "go1.", strlen("go1."));
	version[4] = version[5] = '9';
	const char *copy = testing_scratch("future");
	assert_true(g_file_set_contents_full(copy, bytes, size, 0, 0700, NULL));
	const char *said =
		process_expect(census_patiently(go_start(copy, NULL).process->pid_text), 4)
			->err->str;
	assert_contains(said, "built with go1.99");
	assert_contains(said, "reads only Go 1.19 to 1.26");
}

/* HEAPCENSUS_TEST_CENSUSES sets how many. */
TEST_BOTH_BUILDS(a_program_that_never_rests_is_forked_and_loses_nothing)
{
	const char *count = g_getenv("HEAPCENSUS_TEST_CENSUSES") ?: "20";
	struct subject busy = go_start(go_program("busy", suffix), NULL);
	process_expect(heapcensus("attach", busy.process->pid_text, "-n", count, "-i", "1ms",
				  PATIENTLY, "-o", run_folder()),
		       0);
	subject_ask(busy, "check");
	subject_finish(busy);
	const struct table *samples = run_folder_table("samples.csv");
	const struct table *census = run_folder_table("history.csv");
	unsigned right = 0, forked = 0;
	for (size_t i = 0; i < census->rows->len; i++) {
		if (g_str_equal(table_cell(census, i, "key"), "main.Token")) {
			assert_int_equal(table_number(census, i, "count"), 3000);
			right++;
		}
	}
	for (size_t i = 0; i < samples->rows->len; i++) {
		assert_string_equal(table_cell(samples, i, "status"), "ok");
		forked += g_str_equal(table_cell(samples, i, "method"), "fork");
	}
	printf("%u censuses were right, %u of them by a fork\n", right, forked);
	if (right != strtoul(count, NULL, 10) || forked != right)
		testing_fail("%s", testing_read_file(run_folder_file("samples.csv")));
}
