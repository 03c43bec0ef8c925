#include "run/tripwire.h"

#include "base/quantity.h"
#include "report/text/message.h"
#include "report/text/text.h"
#include "source/file/snapshot_writer.h"

static bool parse_share(const char *text, double *share)
{
	char *end;
	*share = g_ascii_strtod(text, &end) / 100;
	return g_str_equal(end, "%") && *share > 0 && *share <= 1;
}

bool tripwire_check_option(const char *text, GError **error)
{
	return parse_share(text, &(double){0}) || quantity_parse_size(text, &(uint64_t){0}) ||
	       error_set(
		       error, ERROR_USAGE,
		       "--snapshot-above cannot be \"%s\"; give a size, such as 2G, or a share of "
		       "the cgroup's limit, such as 80%%",
		       text);
}

static uint64_t in_bytes(const char *threshold, uint64_t memory_limit)
{
	uint64_t bytes;
	double share;
	if (quantity_parse_size(threshold, &bytes))
		return bytes;
	if (parse_share(threshold, &share) && memory_limit)
		return (uint64_t)(share * (double)memory_limit);
	message_say_once(
		"the target has no memory limit to take %s of, so no snapshot will be saved; "
		"give --snapshot-above a size",
		threshold);
	return UINT64_MAX;
}

static char *unused_path_beside(const char *given_folder)
{
	g_autofree char *folder = g_canonicalize_filename(given_folder, NULL);
	char *path = g_strconcat(folder, ".snapshot", NULL);
	for (unsigned number = 2; g_file_test(path, G_FILE_TEST_EXISTS); number++) {
		g_free(path);
		path = g_strdup_printf("%s-%u.snapshot", folder, number);
	}
	return path;
}

bool tripwire_try(const char *threshold, uint64_t memory_limit, struct source *source,
		  const struct image *image, struct recorder *recorder)
{
	if (image->rss <= in_bytes(threshold, memory_limit))
		return false;
	g_autofree char *path = unused_path_beside(run_writer_path(recorder->writer));
	g_autoptr(GError) error = NULL;
	OWNED(snapshot_writer) writer = snapshot_writer_create(path, &error);
	if (!writer || !snapshot_writer_save(writer, source, image, &error)) {
		message_say_once("no snapshot was saved: %s", error->message);
		return false;
	}
	message_say(
		"RSS is %s, past %s: saved %s, which holds the process's memory, secrets and all",
		text_size(image->rss).text, threshold, path);
	recorder_add_mark(recorder, recorder_elapsed_ns(recorder), "snapshot");
	return true;
}
