/* Debian's own Haskell programs, against their runtime's figure for a major collection. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/haskell.h"

static bool is_within_two_percent(uint64_t bytes, uint64_t live)
{
	return bytes >= live - live / 50 && bytes <= live + live / 50;
}

TEST(ghci_with_modules_loaded_agrees_with_its_runtime)
{
	static const char ask_live[] =
		"System.Mem.performMajorGC >> GHC.Stats.gcdetails_live_bytes . GHC.Stats.gc <$> GHC.Stats.getRTSStats";
	testing_need_program("ghci");
	struct process *ghci =
		process_start(ARGS("ghci", "-v0", "-ignore-dot-ghci",
				   testing_source("tests/targets/haskell/Leak.hs"), "+RTS", "-T"),
			      NULL);
	process_write_line(ghci, "let held = [Stats n n | n <- [1000 .. 5999]]");
	assert_string_equal(haskell_ask(ghci, "sum (map requests held)"), "17497500");
	haskell_ask(ghci, ask_live);

	const struct table *census = haskell_census(ghci->pid_text, "evidence,type");
	uint64_t live = strtoull(haskell_ask(ghci, ask_live), NULL, 10), bytes = 0;
	for (size_t i = 0; i < census->rows->len; i++)
		if (g_str_has_prefix(table_cell(census, i, "key"), "runtime | "))
			bytes += table_number(census, i, "total");
	if (!is_within_two_percent(bytes, live))
		testing_fail("%lu bytes of closures, and %lu by the runtime", bytes, live);
	assert_int_equal(table_value(census, "runtime | main:Main:Stats", "count"), 5000);
	assert_true(table_value(census, "runtime | BCO", "count") > 0);
}

static const char *write_long_document(void)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (int i = 0; i < 40000; i++)
		g_string_append_printf(
			text,
			"# Part %d\n\nSome *text*, [a link](#%d) and `code`.\n\n- one\n- two\n\n",
			i, i);
	const char *path = testing_scratch("long.md");
	assert_true(g_file_set_contents(path, text->str, text->len, NULL));
	return path;
}

TEST(pandoc_in_mid_conversion_agrees_with_its_runtime)
{
	testing_need_program("pandoc");
	struct process *pandoc = process_start(
		ARGS("pandoc", "-t", "html", write_long_document(), "+RTS", "-S"), NULL);
	process_await_error(pandoc, "(Gen:  1)\n");
	size_t before = pandoc->err->len;
	uint64_t bytes = haskell_bytes(pandoc->pid_text);
	process_signal(pandoc, SIGKILL);
	process_finish(pandoc);

	/* The columns are bytes allocated, copied and live. */
	g_auto(GStrv) lines = g_strsplit(pandoc->err->str + before, "\n", -1);
	for (char **line = lines; *line; line++) {
		char *rest = *line;
		uint64_t live = 0;
		for (int column = 0; column < 3; column++)
			live = strtoull(rest, &rest, 10);
		if (strstr(rest, "(Gen:  1)") && is_within_two_percent(bytes, live))
			return;
	}
	testing_fail("no major collection left %lu bytes:\n%s", bytes, pandoc->err->str + before);
}
