#include "tests/support/testing.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
	struct CMUnitTest test;
	int line;
};

struct deferred {
	GDestroyNotify cleanup;
	void *data;
};

enum {
	MAX_TESTS = 256
};

static struct entry entries[MAX_TESTS];
static size_t entry_count;
static GSList *deferred;
static char *scratch;

void *testing_defer(GDestroyNotify cleanup, void *data)
{
	struct deferred item = {cleanup, data};
	deferred = g_slist_prepend(deferred, g_memdup2(&item, sizeof(item)));
	return data;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
			int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
	remove(path);
	return 0;
}

static int end_test(void **state G_GNUC_UNUSED)
{
	while (deferred) {
		g_autofree struct deferred *item = deferred->data;
		deferred = g_slist_delete_link(deferred, deferred);
		item->cleanup(item->data);
	}
	if (scratch)
		nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	g_clear_pointer(&scratch, g_free);
	return 0;
}

void testing_enter(const char *name, CMUnitTestFunction function, int line)
{
	g_assert(entry_count < MAX_TESTS);
	entries[entry_count++] = (struct entry){
		{.name = name, .test_func = function, .teardown_func = end_test}, line};
}

void testing_skip(const char *why)
{
	printf("skipped: %s\n", why);
	skip();
	abort();
}

void testing_fail(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	fail();
	abort();
}

void testing_need_program(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);
	if (path)
		return;
	if (getenv("CI"))
		testing_fail("%s is not installed", program);
	testing_skip(testing_format("%s is not installed", program));
}

const char *testing_format(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return testing_defer(g_free, text);
}

static const char *path_under(const char *variable, const char *fallback, const char *path)
{
	g_autofree char *top = g_canonicalize_filename(getenv(variable) ?: fallback, NULL);
	return testing_format("%s/%s", top, path);
}

const char *testing_built(const char *path)
{
	return path_under("HEAPCENSUS_BUILD", "build", path);
}

const char *testing_prepared(const char *path)
{
	const char *built = testing_built(path);
	if (g_file_test(built, G_FILE_TEST_EXISTS))
		return built;
	if (getenv("CI"))
		testing_fail("%s was not prepared", path);
	testing_skip(testing_format("%s is missing; ./dev check prepares it", path));
}

const char *testing_source(const char *path)
{
	return path_under("HEAPCENSUS_SOURCE", ".", path);
}

const char *testing_scratch(const char *name)
{
	if (!scratch)
		scratch = g_dir_make_tmp("heapcensus-test-XXXXXX", NULL);
	assert_non_null(scratch);
	return testing_format("%s/%s", scratch, name);
}

const char *testing_read_file(const char *path)
{
	char *text = NULL;
	g_autoptr(GError) error = NULL;
	g_file_get_contents(path, &text, NULL, &error);
	assert_no_error(error);
	return testing_defer(g_free, text);
}

const char *testing_write_file(const char *path, const char *text)
{
	g_autoptr(GError) error = NULL;
	g_file_set_contents(path, text, -1, &error);
	assert_no_error(error);
	return path;
}

void assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		testing_fail("\"%s\" is not in:\n%s", part, text ?: "(nothing)");
}

void assert_no_error(const GError *error)
{
	if (error)
		testing_fail("%s", error->message);
}

static int compare_lines(const void *a, const void *b)
{
	return ((const struct entry *)a)->line - ((const struct entry *)b)->line;
}

/* An argument is a pattern of the tests to run. */
int main(int argc, char **argv)
{
	static struct CMUnitTest tests[MAX_TESTS];
	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGPIPE, SIG_IGN);
	/* Tests leave the user's cache alone. */
	g_setenv("XDG_CACHE_HOME", testing_built("tests/cache"), TRUE);
	g_unsetenv("DEBUGINFOD_URLS");
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	qsort(entries, entry_count, sizeof(entries[0]), compare_lines);
	for (size_t i = 0; i < entry_count; i++)
		tests[i] = entries[i].test;
	return _cmocka_run_group_tests(argv[0], tests, entry_count, NULL, NULL) != 0;
}
