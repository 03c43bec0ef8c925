
#include "cli/command.h"
#include "cli/commands.h"
#include "config.h"
#include "tests/support/run_folder.h"

TEST(version_names_the_release)
{
	assert_string_equal(process_expect(heapcensus("--version"), 0)->out->str,
			    "heapcensus " PACKAGE_VERSION "\n");
}

TEST(each_command_has_help_with_examples_that_parse)
{
	const char *overview = process_expect(heapcensus("--help"), 0)->out->str;
	for (const struct command *const *each = command_table; *each; each++) {
		const struct command *command = *each;
		const char *example = testing_format("  heapcensus %s ", command->name);
		assert_contains(overview, example);
		assert_contains(process_expect(heapcensus(command->name, "-h"), 0)->out->str,
				example);

		g_auto(GStrv) lines = g_strsplit(command->example, "\n", -1);
		for (char **line = lines; *line; line++) {
			g_auto(GStrv) words = NULL;
			if (!g_str_has_prefix(*line, example + 2))
				continue;
			g_autoptr(GError) error = NULL;
			struct options options;
			assert_true(g_shell_parse_argv(*line, NULL, &words, NULL));
			bool parsed = options_parse(&options, command->bit, words + 1, &error);
			options_release(&options);
			assert_no_error(error);
			assert_true(parsed);
		}
	}
}

TEST(wrong_usage_gets_one_line_and_status_2)
{
	assert_refused(heapcensus("atach", "x"), 2, "atach is not a command");
	assert_refused(heapcensus("4121"), 2, "try \"heapcensus attach 4121\"");
	assert_refused(heapcensus("attach"), 2, "attach needs TARGET");
	assert_refused(heapcensus("census", "x", "y"), 2, "drop \"y\"");
	assert_refused(heapcensus("attach", "x", "--intervall", "1"), 2,
		       "did you mean --interval?");
	assert_refused(heapcensus("attach", "x", "-i"), 2, "-i needs a value");
	assert_refused(heapcensus("attach", "x", "-i", "soon"), 2, "such as 10, 0.5, 500ms");
	assert_refused(heapcensus("attach", "x", "-i0"), 2, "at least 1ms, or off");
	assert_refused(heapcensus("attach", "x", "-n", "-1"), 2, "a whole number");
	assert_refused(heapcensus("attach", "x", "--output="), 2, "cannot be empty");
	assert_refused(heapcensus("attach", "x", "--follow=1"), 2, "takes no value");
	assert_refused(heapcensus("census", "x", "--jobs=999"), 2, "at most 256");
	assert_refused(heapcensus("census", "x", "--by", "colour"), 2, "choose from type");
	assert_refused(heapcensus("census", "x", "--format", "\033[2J\n"), 2, "\\x1b[2J\\x0a");
	assert_refused(heapcensus("census", "x", "-i", "1"), 2, "-i does not apply to census");
	assert_refused(heapcensus("census", "x", "--debug-dir", testing_scratch("absent")), 2,
		       "absent: No such file");
	assert_refused(heapcensus("diff", "a", "b", "--fail-above", "64Q"), 2, "such as 4096, 64K");
}

TEST(a_folder_that_cannot_be_made_is_refused)
{
	struct process *target = process_start_target("grower", NULL, NULL);
	testing_write_file(run_folder(), "");
	assert_refused(heapcensus("attach", target->pid_text, "-o", run_folder_file("below")), 1,
		       "Not a directory; choose another with --output");
	assert_refused(heapcensus("attach", target->pid_text, "--follow"), 2,
		       "give the process's name");
	grower_do(target, "grow 1");
}

TEST(each_command_says_when_a_folder_is_not_a_run)
{
	const char *folder = testing_scratch("."), *message = "is not a run's folder";
	assert_refused(heapcensus("view", folder), 1, message);
	assert_refused(heapcensus("export", folder, "--format=hp"), 1, message);
	assert_refused(heapcensus("diff", folder, folder), 1, message);
	assert_refused(heapcensus("why", folder), 1, message);
	assert_refused(heapcensus("why", folder, "key"), 1, message);
}

TEST(a_run_that_cannot_start_leaves_no_folder)
{
	struct process *target = process_start_target("grower", NULL, NULL);
	assert_refused(
		heapcensus("attach", target->pid_text, "-o", run_folder(), "--http", "no:port"), 2,
		"no:port");
	process_expect(heapcensus("attach", "no-such-process", "-o", run_folder()), 1);
	assert_false(g_file_test(run_folder(), G_FILE_TEST_EXISTS));
}

TEST(a_run_is_never_overwritten)
{
	struct process *target = process_start_target("grower", NULL, NULL);
	process_expect(heapcensus("attach", PATIENTLY, target->pid_text, "-n1", "-o", run_folder()),
		       0);
	const char *samples = testing_read_file(run_folder_file("samples.csv"));
	assert_refused(heapcensus("attach", target->pid_text, "-n1", "-o", run_folder()), 1,
		       "never overwritten");
	assert_string_equal(testing_read_file(run_folder_file("samples.csv")), samples);
}

TEST(output_that_cannot_be_written_is_a_failure)
{
	assert_refused(
		process_finish(process_start(ARGS("sh", "-c", "exec \"$0\" --help >/dev/full",
						  testing_built("heapcensus")),
					     NULL)),
		1, "No space left");
}
