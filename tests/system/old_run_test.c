/*
 * A run's folder is a contract. Those that earlier releases wrote must go on opening, and a new one
 * must have all that they have. So most tests here ask the same of an old run and of a new one.
 */
#include <string.h>

#include "tests/fixtures/parcels.h"
#include "tests/support/run_folder.h"

enum {
	WARM_SAMPLE = 2,
	DONE_SAMPLE = WARM_SAMPLE + ROUNDS,
	EXIT_SAMPLE = DONE_SAMPLE + 1,
	ALL_PARCELS = WARM_PARCELS + ROUNDS * PARCELS_PER_ROUND,
	LOST_BYTES = LOST_BLOCKS * LOST_SIZE,
};

#define PARCEL_PATH "parcels → parcel.next (repeated) → parcel"

static const char *old_run(void)
{
	return testing_source("tests/fixtures/0.1.0.run");
}

static const char *new_run(void)
{
	process_expect(heapcensus("run", "--interval=off", "--by=evidence", PATIENTLY, "-o",
				  run_folder(), "--", testing_built("tests/fixtures/parcels")),
		       0);
	return run_folder();
}

#define TEST_BOTH_RUNS(name)                                                                       \
	static void name##_in(const char *run);                                                    \
	TEST(name##_in_an_old_run)                                                                 \
	{                                                                                          \
		name##_in(old_run());                                                              \
	}                                                                                          \
	TEST(name##_in_a_new_run)                                                                  \
	{                                                                                          \
		name##_in(new_run());                                                              \
	}                                                                                          \
	static void name##_in(const char *run)

static uint64_t parcels_at(uint64_t sample)
{
	if (sample < WARM_SAMPLE)
		return 0;
	return WARM_PARCELS + (MIN(sample, DONE_SAMPLE) - WARM_SAMPLE) * PARCELS_PER_ROUND;
}

static const char *path_in(const char *folder, const char *name)
{
	return testing_format("%s/%s", folder, name);
}

static const char *output_of(struct process *process)
{
	return process_expect(process, 0)->out->str;
}

static void release_json(void *json)
{
	json_decref(json);
}

/* It ignores what follows the first value. */
static json_t *parse_json(const char *text)
{
	json_t *json = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
	assert_non_null(json);
	return testing_defer(release_json, json);
}

/* `path` is such as "suspects.0.key". */
static json_t *value_at(json_t *json, const char *path)
{
	g_auto(GStrv) steps = g_strsplit(path, ".", -1);
	for (char **step = steps; *step; step++)
		json = json_is_array(json) ? json_array_get(json, g_ascii_strtoull(*step, NULL, 10))
					   : json_object_get(json, *step);
	if (!json)
		testing_fail("there is no %s", path);
	return json;
}

static uint64_t number_at(json_t *json, const char *path)
{
	return (uint64_t)json_number_value(value_at(json, path));
}

static const char *text_at(json_t *json, const char *path)
{
	return json_string_value(value_at(json, path)) ?: "";
}

/* A document of the API, as a page that is made from the folder now has it. */
static json_t *document(const char *run, const char *route)
{
	const char *page = output_of(heapcensus("export", run, "--format=html"));
	const char *tag = testing_format("data-route=\"%s\">", route);
	assert_contains(page, tag);
	return parse_json(strstr(page, tag) + strlen(tag));
}

TEST_BOTH_RUNS(kept_censuses_can_be_compared)
{
	const char *warm = testing_format("%s@warm", run), *done = testing_format("%s@done", run);
	int added = ALL_PARCELS - WARM_PARCELS;
	const char *keys[][2] = {{"type", "parcel"}, {"evidence", "typed pointer"}};
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		assert_string_equal(
			output_of(
				heapcensus("diff", warm, done, "--by", keys[i][0], "--format=csv")),
			testing_format(
				"key,total_change,count_change,total,count\n%s,%d,%d,%d,%d\n",
				keys[i][1], added * PARCEL_SIZE, added, ALL_PARCELS * PARCEL_SIZE,
				ALL_PARCELS));

	const struct table *whole = table_parse(output_of(heapcensus(
		"diff", testing_format("%s@first", run), run, "--by=type2", "--format=csv")));
	assert_int_equal(table_value(whole, "parcel[parcel]", "count_change"), ALL_PARCELS - 1);
	assert_int_equal(table_value(whole, "parcel[]", "count_change"), 1);
}

TEST_BOTH_RUNS(the_latest_census_has_the_kept_and_the_lost)
{
	const struct table *census = table_read(path_in(run, "census.csv"));
	assert_int_equal(table_value(census, "parcel", "total"), ALL_PARCELS * PARCEL_SIZE);
	assert_int_equal(table_value(census, "parcel", "max"), PARCEL_SIZE);
	assert_int_equal(table_value(census, "parcel", "avg"), PARCEL_SIZE);
	assert_int_equal(table_value(census, "parcel", "unreachable_count"), 0);
	const char *lost = testing_format("untyped %d B", LOST_SIZE);
	assert_int_equal(table_value(census, lost, "unreachable_total"), LOST_BYTES);
	assert_int_equal(table_value(census, lost, "unreachable_count"), LOST_BLOCKS);

	json_t *shown = document(run, "census?by=type");
	assert_string_equal(text_at(shown, "rows.0.0"), "parcel");
	assert_int_equal(number_at(shown, "rows.0.2"), ALL_PARCELS);
	assert_int_equal(number_at(shown, "rows.1.4"), LOST_BYTES);
}

TEST_BOTH_RUNS(each_history_has_each_sample)
{
	const struct {
		const char *by, *largest;
		unsigned others; /* the parcel at the list's end points to none */
	} views[] = {{"type", "parcel", 0},
		     {"type2", "parcel[parcel]", 1},
		     {"evidence", "typed pointer", 0}};
	for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
		json_t *history = document(run, testing_format("history?by=%s", views[i].by));
		for (unsigned sample = WARM_SAMPLE; sample <= EXIT_SAMPLE; sample++) {
			json_t *row =
				value_at(history, testing_format("samples.%u.rows.0", sample - 1));
			json_t *key =
				json_array_get(value_at(history, "keys"), number_at(row, "0"));
			assert_string_equal(json_string_value(key), views[i].largest);
			assert_int_equal(number_at(row, "2"), parcels_at(sample) - views[i].others);
		}
	}
	assert_contains(output_of(heapcensus("export", run, "--format=hp")),
			testing_format("\nparcel\t%d\n", ALL_PARCELS * PARCEL_SIZE));
}

TEST_BOTH_RUNS(samples_have_their_labels_and_the_mark_lies_between_them)
{
	json_t *samples = value_at(document(run, "samples"), "samples");
	assert_int_equal(json_array_size(samples), EXIT_SAMPLE);
	const char *labels[] = {
		[WARM_SAMPLE] = "warm", [DONE_SAMPLE] = "done", [EXIT_SAMPLE] = "exit"};
	for (unsigned number = 1; number <= EXIT_SAMPLE; number++) {
		json_t *sample = json_array_get(samples, number - 1);
		assert_int_equal(number_at(sample, "sample"), number);
		assert_string_equal(text_at(sample, "status"), "ok");
		assert_string_equal(json_string_value(json_object_get(sample, "label")) ?: "",
				    labels[number] ?: "");
		assert_int_equal(number_at(sample, "unreachable"), number > 1 ? LOST_BYTES : 0);
		assert_in_range(number_at(sample, "allocated"), parcels_at(number) * PARCEL_SIZE,
				number_at(sample, "rss"));
	}

	json_t *marks = value_at(document(run, "run"), "marks");
	assert_int_equal(json_array_size(marks), 1);
	assert_string_equal(text_at(marks, "0.label"), "load");
	double seconds = json_number_value(value_at(marks, "0.seconds"));
	assert_true(seconds >= json_number_value(value_at(samples, "1.seconds")));
	assert_true(seconds <= json_number_value(value_at(samples, "2.seconds")));
}

TEST_BOTH_RUNS(the_target_its_end_and_its_suspect_are_told)
{
	json_t *description = value_at(document(run, "run"), "run");
	assert_string_equal(text_at(description, "target.name"), "parcels");
	assert_string_equal(text_at(description, "target.stub"), "inside");
	assert_true(json_is_null(value_at(description, "options.interval")));
	assert_string_equal(text_at(description, "ended.cause"), "target_exited");
	assert_int_equal(number_at(description, "ended.exit_code"), 0);
	assert_int_equal(json_array_size(value_at(description, "suspects")), 1);
	assert_int_equal(number_at(description, "suspects.0.count"), ALL_PARCELS);
	assert_contains(output_of(heapcensus("why", run)), PARCEL_PATH);
}

TEST_BOTH_RUNS(the_holders_are_those_of_their_sample)
{
	json_t *holders = document(run, "holders");
	uint64_t count = parcels_at(number_at(holders, "sample"));
	assert_int_equal(number_at(holders, "keys.0.retained"), count * PARCEL_SIZE);
	assert_string_equal(text_at(holders, "tree.children.0.name"), "parcels");
	assert_int_equal(number_at(holders, "tree.children.0.count"), count);

	const struct table *paths =
		table_parse(output_of(heapcensus("why", run, "parcel", "--format=csv")));
	assert_string_equal(table_cell(paths, 0, "path"), PARCEL_PATH);
	assert_int_equal(table_number(paths, 0, "count"), count);
}

TEST_BOTH_RUNS(span_totals_have_each_round_and_the_task)
{
	const struct table *spans = table_read(path_in(run, "spans.csv"));
	assert_int_equal(table_sum(spans, "count"), 1 + ROUNDS + 1);
	assert_string_equal(table_cell(spans, table_find(spans, "name", "deliver"), "kind"),
			    "task");
	for (unsigned sample = WARM_SAMPLE; sample <= DONE_SAMPLE; sample++) {
		int row = table_find(spans, "sample", testing_format("%u", sample));
		assert_true(row >= 0);
		assert_string_equal(table_cell(spans, row, "category"), "depot");
		assert_string_equal(table_cell(spans, row, "name"), "grow");
		assert_int_equal(table_number(spans, row, "amount"),
				 parcels_at(sample) - parcels_at(sample - 1));
	}

	json_t *sites = value_at(document(run, "spans"), "sites");
	assert_int_equal(json_array_size(sites), 2);
	json_t *grow = json_array_get(sites, !g_str_equal(text_at(sites, "0.name"), "grow"));
	assert_int_equal(number_at(grow, "count"), 1 + ROUNDS);
	assert_int_equal(number_at(grow, "amount"), ALL_PARCELS);
	assert_string_equal(text_at(grow, "unit"), "parcels");
}

TEST_BOTH_RUNS(the_trace_has_each_span_and_turn)
{
	struct process *export = heapcensus("export", run, "--format=trace");
	json_t *events = value_at(parse_json(output_of(export)), "traceEvents");
	assert_string_equal(export->err->str, "");
	uint64_t parcels = 0, turns = 0;
	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);
		if (!g_str_equal(text_at(event, "ph"), "X"))
			continue;
		if (g_str_equal(text_at(event, "name"), "deliver")) {
			turns++;
			continue;
		}
		assert_string_equal(text_at(event, "args.shelf"), "top");
		assert_string_equal(text_at(event, "args.sender"), "Ada");
		parcels += number_at(event, "args.parcels");
	}
	assert_int_equal(parcels, ALL_PARCELS);
	assert_int_equal(turns, ROUNDS);
}

/* The phases' names may change, so these are asked only to agree with one another. */
TEST_BOTH_RUNS(the_phases_are_those_of_the_plan)
{
	const char *plan = testing_read_file(path_in(run, "plan.json"));
	uint64_t workers = number_at(parse_json(plan), "workers"), sample = 0;
	json_t *rows = value_at(document(run, "phases"), "rows");
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		assert_in_range(number_at(row, "0"), MAX(sample, 1), sample + 1);
		sample = number_at(row, "0");
		assert_true(number_at(row, "1") < workers);
		assert_contains(plan, testing_format("\"%s\"", text_at(row, "2")));
	}
	assert_int_equal(sample, EXIT_SAMPLE);
}

/* An array's first element stands for all. */
static void assert_has_fields(json_t *new, json_t *old, const char *where)
{
	if (!new || !(json_typeof(new) == json_typeof(old) ||
		      (json_is_boolean(new) && json_is_boolean(old))))
		testing_fail("%s is gone, or has another type", where);
	const char *name;
	json_t *value;
	json_object_foreach(old, name, value) assert_has_fields(
		json_object_get(new, name), value, testing_format("%s.%s", where, name));
	if (json_array_size(old))
		assert_has_fields(json_array_get(new, 0), json_array_get(old, 0), where);
}

static void assert_has_columns(const struct table *new, const struct table *old, const char *where)
{
	for (guint i = 0; i < old->header->len; i++) {
		const char *column = old->header->pdata[i];
		if (!g_ptr_array_find_with_equal_func(new->header, column, g_str_equal, NULL))
			testing_fail("%s has no column %s", where, column);
	}
}

static void assert_has_files(const char *new, const char *old)
{
	if (!g_file_test(new, G_FILE_TEST_EXISTS))
		testing_fail("there is no %s", new);
	if (g_str_has_suffix(old, ".csv"))
		assert_has_columns(table_read(new), table_read(old), new);
	if (g_str_has_suffix(old, ".json"))
		assert_has_fields(parse_json(testing_read_file(new)),
				  parse_json(testing_read_file(old)), new);
	g_autoptr(GDir) folder = g_dir_open(old, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));)
		assert_has_files(path_in(new, name), path_in(old, name));
}

TEST(a_new_run_has_each_file_column_and_field_of_an_old_one)
{
	assert_has_files(new_run(), old_run());
	assert_string_equal(testing_read_file(run_folder_file("index.html")),
			    output_of(heapcensus("export", run_folder(), "--format=html")));
}

TEST(a_folder_of_a_later_format_is_refused)
{
	process_expect(
		process_finish(process_start(
			ARGS("cp", "-r", "--no-preserve=mode", old_run(), run_folder()), NULL)),
		0);
	assert_true(g_file_set_contents(run_folder_file("run.json"), "{\"format_version\": 99}", -1,
					NULL));
	assert_refused(heapcensus("diff", run_folder(), run_folder()), 1, "upgrade heapcensus");
	process_expect(
		heapcensus("export", run_folder(), "--format=hp", "-o", testing_scratch("hp")), 1);
}
