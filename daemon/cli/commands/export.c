#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/export/export.h"
#include "report/http/page.h"

struct format {
	const char *name;
	bool (*append)(GString *out, const char *path, GError **error);
	bool is_binary;
};

static const struct format formats[] = {
	{"hp", export_hp, false},
	{"pprof", export_pprof, true},
	{"trace", export_trace, false},
	{"html", page_export, false},
};

static const struct format *find_format(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (name && strcmp(formats[i].name, name) == 0)
			return &formats[i];
		g_string_append_printf(names, "%s%s", i ? "|" : "", formats[i].name);
	}
	if (name)
		error_set(error, ERROR_USAGE, "export has no format %s; choose one of %s", name,
			  names->str);
	else
		error_set(error, ERROR_USAGE, "export needs a format; add --format %s", names->str);
	return NULL;
}

/* A file is replaced atomically, but a pipe, a device or a link is not ours to replace. */
static bool save(const char *path, const GString *bytes, GError **error)
{
	struct stat status;
	if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
		return g_file_set_contents(path, bytes->str, bytes->len, NULL) ||
		       error_set_errno(error, "cannot write %s", path);
	FILE *file = fopen(path, "we");
	bool written = file && fwrite(bytes->str, 1, bytes->len, file) == bytes->len;
	if (file && fclose(file) != 0)
		written = false;
	return written || error_set_errno(error, "cannot write %s", path);
}

static int export_run(const struct options *options, GError **error)
{
	const struct format *format = find_format(options->export_format, error);
	if (!format)
		return STATUS_USAGE;
	bool to_stdout = !options->output || strcmp(options->output, "-") == 0;
	if (to_stdout && format->is_binary && isatty(STDOUT_FILENO)) {
		error_set(error, ERROR_USAGE,
			  "%s is binary, and would garble the terminal; add -o FILE", format->name);
		return STATUS_USAGE;
	}
	g_autoptr(GString) out = g_string_new(NULL);
	if (!format->append(out, options->arguments[0], error))
		return error_is(*error, ERROR_SKIPPED) ? STATUS_PARTIAL : STATUS_FAILED;
	bool saved = to_stdout ? command_print(out, error) : save(options->output, out, error);
	return saved ? STATUS_OK : STATUS_FAILED;
}

const struct command export_command = {
	.name = "export",
	.bit = FOR_EXPORT,
	.arguments = "DIR",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "write a recorded run for another viewer",
	.description =
		"hp is the heap over time by type, for hp2ps and eventlog2html. pprof is one "
		"census, with the paths that hold each key as its stacks. trace is the spans, tasks, marks and heap totals, for Perfetto; DIR may also be a trace file that a program wrote. html is the page, made "
		"afresh from the folder. Without -o, the result goes to standard output.",
	.example = "heapcensus export night --format hp -o night.hp\n"
		   "heapcensus export night --format pprof -o night.pb.gz",
	.run = export_run,
};
