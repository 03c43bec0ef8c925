#include "tests/support/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "source/open.h"

enum {
	DEFAULT_COUNT = 20000
};

struct process *ledger_start(struct ledger_options options)
{
	const char *program =
		options.program
			? testing_prepared(testing_format("linked/ledger-%s", options.program))
			: testing_built("tests/targets/ledger");
	struct process *ledger =
		process_start(ARGS(program, testing_scratch("ledger"),
				   testing_format("%u", options.count ?: DEFAULT_COUNT),
				   options.way, options.other_way),
			      options.environment);
	process_await_line(ledger, "ready");
	/* A library that cannot be preloaded only draws a warning. */
	const char *maps = testing_read_file(testing_format("/proc/%d/maps", ledger->pid));
	for (const char *const *setting = options.environment; *setting; setting++) {
		if (!g_str_has_prefix(*setting, "LD_PRELOAD="))
			continue;
		g_auto(GStrv) libraries = g_strsplit(strchr(*setting, '=') + 1, " ", 0);
		for (char **library = libraries; *library; library++)
			assert_contains(maps, strrchr(*library, '/') ?: *library);
	}
	return ledger;
}

const char *ledger_library(const char *name)
{
	return testing_prepared(testing_format("linked/%s.so", name));
}

uint64_t ledger_ask(struct process *ledger, const char *command)
{
	process_write_line(ledger, command);
	return strtoull(process_await_line(ledger, "done "), NULL, 10);
}

const struct ledger_entry *ledger_read(size_t *count)
{
	char *bytes = NULL;
	assert_true(g_file_get_contents(testing_scratch("ledger"), &bytes, count, NULL));
	*count /= sizeof(struct ledger_entry);
	return testing_defer(g_free, bytes);
}

struct analysis *ledger_analyse(const struct process *target)
{
	return ledger_analyse_on(target, 0);
}

static struct source *open_source(const struct process *target)
{
	g_autoptr(GError) error = NULL;
	struct source_options *options = testing_defer(g_free, g_new0(struct source_options, 1));
	options->max_pause_ns = 10 * NS_PER_SECOND;
	options->stub_path = testing_built("heapcensus-stub");
	struct source *source = source_open(target->pid_text, options, &error);
	assert_no_error(error);
	return testing_defer((GDestroyNotify)source_destroy, source);
}

static struct analysis *capture(struct analysis *analysis, struct source *source)
{
	g_autoptr(GError) error = NULL;
	if (!analysis_capture(analysis, source, 0, &error))
		assert_no_error(error);
	return analysis;
}

struct analysis *ledger_analyse_on(const struct process *target, unsigned jobs)
{
	struct source *source = open_source(target);
	struct analysis *analysis = analysis_create(&(struct analysis_options){.jobs = jobs}, NULL);
	return capture(testing_defer((GDestroyNotify)analysis_destroy, analysis), source);
}

void ledger_analyse_again(struct analysis *analysis, const struct process *target)
{
	capture(analysis, open_source(target));
}
