#include "tests/support/run_folder.h"

static const char *write_file(const char *name, const char *text)
{
	return testing_write_file(testing_scratch(name), text);
}

static const char *old_file(void)
{
	return write_file("old.csv", "key,total,count\nsame,500,5\ngone,300,3\nb,100,1\n");
}

static const char *new_file(void)
{
	return write_file("new.csv",
			  "Key;Count;Total\r\nsame;5;500\r\nb;9;1100\r\n'=new;2;1000\r\n");
}

static const char *at(const char *label)
{
	return testing_format("%s@%s", run_folder(), label);
}

#define record(...)                                                                                \
	process_expect(heapcensus("run", PATIENTLY, "-i", "off", "-o", run_folder(),               \
				  testing_built("tests/targets/grower"), __VA_ARGS__),             \
		       0)

TEST(csv_has_the_changed_keys_largest_growth_first)
{
	assert_string_equal(
		process_expect(heapcensus("diff", old_file(), new_file(), "--format", "csv"), 0)
			->out->str,
		"key,total_change,count_change,total,count\n"
		"'=new,1000,2,1000,2\nb,1000,8,1100,9\ngone,-300,-3,0,0\n");
}

TEST(json_and_the_table_give_the_net_change)
{
	json_auto_t *result = json_loads(
		heapcensus("diff", old_file(), new_file(), "--format=json")->out->str, 0, NULL);
	int change, total;
	const char *key;
	assert_int_equal(json_unpack(result, "{si si s[{ss}]}", "total_change", &change, "total",
				     &total, "rows", "key", &key),
			 0);
	assert_int_equal(change, 1700);
	assert_int_equal(total, 2600);
	assert_string_equal(key, "=new");
	const char *table = heapcensus("diff", old_file(), new_file(), "--top", "1")->out->str;
	assert_contains(table, "+1.66 KiB and +7 objects, to 2.54 KiB in 16 objects");
	assert_contains(table, "(2 more keys)");
}

TEST(a_limit_is_passed_only_by_a_larger_net_growth)
{
	const char *old = old_file(), *new = new_file();
	process_expect(heapcensus("diff", old, new, "--fail-above", "1700"), 0);
	process_expect(heapcensus("diff", old, new, "--fail-above-count", "7"), 0);
	process_expect(heapcensus("diff", new, old, "--fail-above", "0"), 0);
	assert_contains(
		process_expect(heapcensus("diff", old, new, "--fail-above", "1699"), 3)->err->str,
		"at fault: =new (+1000 B), b (+1000 B)\n");
	assert_contains(
		process_expect(heapcensus("diff", old, new, "--fail-above-count=6"), 3)->err->str,
		"at fault: b (+8), =new (+2)\n");
}

TEST(what_is_unreachable_is_not_taken_for_none_where_a_file_does_not_say)
{
	const char *whole = write_file("whole.csv", "key,total,count,unreachable_total,"
						    "unreachable_count\nb,900,9,200,2\n");
	const char *foreign =
		write_file("foreign", "key, total, count, max, avg\nb:900:9:100:100.0\n");
	assert_contains(
		process_expect(heapcensus("diff", whole, whole, "--unreachable"), 0)->out->str,
		"no change: 200 B in 2 objects");
	assert_refused(heapcensus("diff", whole, new_file(), "--unreachable", "--fail-above=0"), 1,
		       "new.csv lacks");
	assert_refused(heapcensus("diff", foreign, whole, "--unreachable"), 1, "foreign lacks");
}

TEST(a_side_may_be_a_live_process)
{
	struct process *target = process_start_target("grower", ARGS("grow 10"), NULL);
	const char *before = write_file(
		"before",
		heapcensus("census", PATIENTLY, target->pid_text, "--format=csv")->out->str);
	grower_do(target, "grow 5");
	assert_contains(heapcensus("diff", before, target->pid_text, "--format=csv")->out->str,
			"\nparcel,280,5,840,15\n");
}

TEST(a_side_may_be_a_census_that_a_run_kept)
{
	record("grow 2", "census a@b", "grow 3", "census x", "grow 4", "census x", "grow 1");
	assert_contains(heapcensus("diff", at("first"), at("last"), "--format=csv")->out->str,
			"\nparcel,560,10,560,10\n");
	struct process *diff = heapcensus("diff", at("a@b"), at("x"), "--by=type2", "--format=csv");
	assert_contains(diff->out->str, "\nparcel[parcel],392,7,448,8\n");
	assert_contains(diff->err->str, "2 samples labelled \"x\"; the last of them is used");

	assert_refused(heapcensus("diff", at("first"), at("y")), 1,
		       "first, last, peak, a@b, x, exit");
	assert_refused(heapcensus("diff", at("first"), at("last"), "--by=evidence"), 1,
		       "no census by evidence");
	assert_refused(heapcensus("diff", "nowhere@first", at("last")), 1, "no folder nowhere");
	assert_refused(heapcensus("diff", "nowhere.csv", at("last")), 1, "cannot read nowhere.csv");
	assert_refused(heapcensus("diff", testing_scratch("."), at("last")), 1,
		       "not a run's folder");
}

TEST(kept_censuses_are_found_however_the_samples_are_sorted)
{
	record("grow 2", "census x", "grow 3", "census x", "grow 4");
	g_auto(GStrv) lines =
		g_strsplit(testing_read_file(run_folder_file("samples.csv")), "\n", -1);
	g_autoptr(GString) reversed = g_string_new(lines[0]);
	for (guint i = g_strv_length(lines); --i;)
		g_string_append_printf(reversed, "\n%s", lines[i]);
	write_file("out/samples.csv", g_string_append_c(reversed, '\n')->str);
	assert_contains(heapcensus("diff", at("first"), at("last"), "--format=csv")->out->str,
			"\nparcel,504,9,504,9\n");
	assert_contains(heapcensus("diff", at("first"), at("x"), "--format=csv")->out->str,
			"\nparcel,280,5,280,5\n");
}

TEST(a_later_format_is_refused_after_an_editor_has_saved_its_description)
{
	record("grow 1");
	write_file("out/run.json", "\ufeff{\"format_version\": 99}");
	assert_refused(heapcensus("diff", at("first"), at("last")), 1, "upgrade heapcensus");
}

TEST(the_gate_never_passes_on_a_partial_census)
{
	record("grow 10", "census warm", "damage", "census done");
	const char *sides[] = {at("done"), at("last"), run_folder_file("kept/3/census.csv"),
			       run_folder_file("census.csv")};
	for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
		assert_contains(
			process_expect(heapcensus("diff", at("warm"), sides[i], "--fail-above=1G"),
				       4)
				->err->str,
			"is partial");
}

/* The gate must fail while the file is so changed, and pass once it is as before. */
static void assert_noticed(const char *file, const char *change, const char *old, const char *new,
			   const char *complaint)
{
	const char *path = run_folder_file(file), *sound = testing_read_file(path);
	process_expect(process_finish(process_start(ARGS("sed", "-i", change, path), NULL)), 0);
	assert_contains(
		process_expect(heapcensus("diff", old, new, "--fail-above=1G"), 4)->err->str,
		complaint);
	assert_contains(heapcensus("export", run_folder(), "--format=hp")->err->str,
			"does not add up");
	testing_write_file(path, sound);
	process_expect(heapcensus("diff", old, new, "--fail-above=1G"), 0);
	assert_string_equal(heapcensus("export", run_folder(), "--format=hp")->err->str, "");
}

TEST(the_gate_never_passes_on_files_that_contradict_each_other)
{
	record("grow 10", "census warm", "grow 6000", "census done");
	assert_noticed("census.csv", "2,$d", at("warm"), run_folder_file("census.csv"),
		       "has 0 bytes in 0 objects, but samples.csv says");
	assert_noticed("kept/4/census.csv", "/^parcel/d", at("warm"), at("last"), "rows were lost");
	assert_noticed("kept/2/census.csv", "2p", at("warm"), at("done"), "rows were lost");
	assert_noticed("kept/3/census.csv", "2d", at("warm"), run_folder_file("kept/3/census.csv"),
		       "rows were lost");
	assert_noticed("samples.csv", "4,$d", at("warm"), at("last"), "lacks the last sample");
	assert_noticed("samples.csv", "2d", at("first"), at("done"), "lacks the first sample");
}

TEST(a_filtered_run_is_checked_by_its_history)
{
	process_expect(heapcensus("run", PATIENTLY, "-i", "off", "-o", run_folder(), "--top=1",
				  "--match=parcel", testing_built("tests/targets/grower"),
				  "grow 10"),
		       0);
	assert_noticed("kept/2/census.csv", "2,$d", at("first"), at("exit"),
		       "but the history says 560 bytes in 10 objects");
}

TEST(a_run_that_was_killed_before_it_entered_its_last_sample_is_sound)
{
	record("grow 10", "census warm", "grow 5");
	process_expect(process_finish(process_start(
			       ARGS("sed", "-i", "$d", run_folder_file("samples.csv")), NULL)),
		       0);
	write_file("out/run.json", "{\"format_version\": 1, \"ended\": null}");
	process_expect(heapcensus("diff", at("first"), run_folder_file("census.csv")), 0);
}

TEST(a_difference_in_debug_information_is_pointed_out)
{
	testing_need_program("strip");
	const char *stripped = testing_scratch("stripped"), *other = testing_scratch("other");
	const char *program = testing_built("tests/targets/grower");
	process_expect(process_finish(process_start(ARGS("strip", "-o", stripped, program), NULL)),
		       0);
	process_expect(heapcensus("run", PATIENTLY, "-o", other, stripped, "grow 1"), 0);
	record("grow 1");
	assert_contains(process_expect(heapcensus("diff", at("exit"), other), 0)->err->str,
			"only the old one had it for stripped");
	assert_string_equal(heapcensus("diff", at("first"), at("exit"))->err->str, "");
}

/* Runs the recipe as docs/ci.md has it, so that the page cannot go stale. */
static struct process *follow_recipe(const char *argument)
{
	g_auto(GStrv) parts = g_regex_split_simple("```sh\n(heapcensus run .*?)```",
						   testing_read_file(testing_source("docs/ci.md")),
						   G_REGEX_DOTALL, 0);
	assert_non_null(parts[1]);
	write_file("leak_test", testing_format("#!/bin/sh\nexec '%s' %s\n",
					       testing_built("examples/leak_test"), argument));
	const char *script =
		testing_format("cd '%s'; chmod +x leak_test\n%s", testing_scratch("."), parts[1]);
	return process_finish(process_start(
		ARGS("sh", "-ec", script),
		ARGS(testing_format("PATH=%s:%s", testing_built("."), g_getenv("PATH")))));
}

TEST(the_ci_recipe_passes_a_clean_program)
{
	assert_contains(process_expect(follow_recipe(""), 0)->out->str, "no change");
}

TEST(the_ci_recipe_fails_a_leaking_program)
{
	assert_contains(
		process_expect(follow_recipe("leak"), 3)->err->str,
		"grew by 248,000 bytes, and --fail-above allows 65,536; at fault: reply (+242 KiB)");
}
