/* Folders that earlier releases wrote must go on opening. */
#include "tests/support/run_folder.h"

static const char *old_run(const char *suffix)
{
	return testing_source(testing_format("tests/fixtures/0.1.0.run%s", suffix));
}

static const char *export_as(const char *format)
{
	const char *path = testing_scratch(format);
	process_expect(heapcensus("export", old_run(""), "--format", format, "-o", path), 0);
	return testing_read_file(path);
}

TEST(its_kept_censuses_can_be_compared)
{
	struct process *diff =
		heapcensus("diff", old_run("@warm"), old_run("@done"), "--format=csv");
	assert_string_equal(process_expect(diff, 0)->out->str,
			    "key,total_change,count_change,total,count\n"
			    "parcel,672000,12000,728000,13000\n");
	diff = heapcensus("diff", old_run("@first"), old_run("@last"), "--by=evidence",
			  "--format=csv");
	assert_contains(process_expect(diff, 0)->out->str, ",728000,13000,728000,13000\n");
}

TEST(it_still_says_what_held_the_objects)
{
	assert_contains(process_expect(heapcensus("why", old_run(""), "parcel"), 0)->out->str,
			"parcel.next");
}

TEST(its_history_marks_and_suspects_reach_the_exports)
{
	assert_contains(export_as("hp"), "\nparcel\t728000\n");
	const char *page = export_as("html");
	assert_contains(page, "\"load\"");
	assert_contains(page, "\"bytes_per_hour\":");
	assert_contains(page, "728000");
}

TEST(a_folder_of_a_later_format_is_refused)
{
	process_expect(
		process_finish(process_start(
			ARGS("cp", "-r", "--no-preserve=mode", old_run(""), run_folder()), NULL)),
		0);
	assert_true(g_file_set_contents(run_folder_file("run.json"), "{\"format_version\": 99}", -1,
					NULL));
	assert_refused(heapcensus("diff", run_folder(), run_folder()), 1, "upgrade heapcensus");
	process_expect(
		heapcensus("export", run_folder(), "--format=hp", "-o", testing_scratch("hp")), 1);
}
