#include "cli/command.h"
#include "cli/commands.h"
#include "tests/support/run_folder.h"

static const char *complete(const char *words)
{
	const char *script = testing_format(
		". \"$0\"; COMP_WORDS=(heapcensus %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
		"_heapcensus; echo \"${COMPREPLY[*]}\"",
		words);
	struct process *bash = process_start(
		ARGS("bash", "-c", script, testing_built("packaging/heapcensus")), NULL);
	return process_expect(process_finish(bash), 0)->out->str;
}

TEST(completion_offers_commands_options_choices_and_processes)
{
	process_start_target("grower", NULL, NULL);
	assert_string_equal(complete("at"), "attach\n");
	assert_string_equal(complete("attach --int"), "--interval\n");
	assert_string_equal(complete("census --int"), "\n");
	assert_string_equal(complete("census --format g"), "ghc-debug\n");
	assert_string_equal(complete("diff --format ="), "table csv json\n");
	assert_string_equal(complete("why --by ty"), "type type2\n");
	assert_string_equal(complete("run -- ls --int"), "\n");
	assert_string_equal(complete("attach growe"), "grower\n");
}

TEST(the_manuals_name_every_command_and_option)
{
	g_autoptr(GString) page =
		g_string_new(testing_read_file(testing_built("packaging/heapcensus.1")));
	g_string_replace(page, "\\-", "-", 0);
	const char *manuals[] = {page->str, testing_read_file(testing_source("docs/commands.md"))};
	for (size_t i = 0; i < G_N_ELEMENTS(manuals); i++) {
		for (const struct command *const *command = command_table; *command; command++)
			assert_contains(manuals[i],
					testing_format("heapcensus %s ", (*command)->name));
		for (const struct option_row *row = options_table; row->name; row++)
			assert_contains(manuals[i], testing_format("--%s", row->name));
	}
}
