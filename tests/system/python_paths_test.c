/* Paths and places in a Python service, as its source has them. See tests/support/python.h. */

#include <string.h>

#include "tests/support/python.h"
#include "tests/support/run_folder.h"

enum {
	COUNT = 500 /* of each class */
};

static struct process *start_service(const char *const *environment)
{
	return python_start(python_under_test(), "service.py", NULL, environment);
}

/* Debian's interpreter must have them; for the newest ones they may not be built yet. */
static struct process *start_with_numpy_and_greenlet(void)
{
	if (g_getenv("HEAPCENSUS_PYTHON") &&
	    g_str_equal(python_evaluate("__import__('importlib.util').util.find_spec('greenlet')"),
			"None"))
		testing_skip("this interpreter has no numpy and greenlet");
	return python_start(python_under_test(), "service.py", "extensions", NULL);
}

/* In a census by type, root and holder: all of the class have one key, which fits the pattern. */
static void assert_held(const struct table *census, const char *class, const char *pattern)
{
	const char *start = testing_format("__main__.%s | ", class);
	for (size_t i = 0; i < census->rows->len; i++) {
		const char *key = table_cell(census, i, "key");
		if (!g_str_has_prefix(key, start))
			continue;
		if (!g_pattern_match_simple(pattern, key + strlen(start)))
			testing_fail("%s is not %s", key, pattern);
		assert_int_equal(table_number(census, i, "count"), COUNT);
		return;
	}
	testing_fail("there is no %s", class);
}

TEST(each_class_has_the_one_holder_that_the_source_gives_it)
{
	static const char *const holders[][2] = {
		{"Stale", "__main__.app | __main__.App.sessions[]"},
		{"Literal", "__main__.app | __main__.App.state[\"users\"][…]"},
		{"Key", "__main__.app | __main__.App.by_key[keys]"},
		{"Ordered", "__main__.app | __main__.App.ordered[…]"},
		{"Deque", "__main__.app | __main__.App.queue[]"},
		{"Slot", "__main__.app | __main__.Slotted.payload"},
		{"Chain", "__main__.app | __main__.App.first"},
		{"Partial", "__main__.app | functools.partial.args[]"},
		{"Result", "__main__.app | _asyncio.Future._result"},
		{"Caught", "__main__.app | frame fail(): big"},
		{"Cause", "__main__.app | KeyError.args[]"},
		{"Task", "__main__.tasks | coroutine wait(): mine"},
		{"Awaited", "__main__.tasks | coroutine wait_inside(): inner"},
		{"Generator", "__main__.generators | generator produce(): mine"},
		{"Cached", "__main__.cached | functools._lru_cache_wrapper.cache[…]"},
		{"Recent", "__main__.recent | functools._lru_list_elem.result"},
		{"Default", "__main__.collect | function collect.__defaults__[into][]"},
		{"Closure", "__main__.remember | function *.__closure__[seen].cell_contents[]"},
		{"Thread", "__main__.local | _thread._local.threads[…][\"items\"][]"},
		{"Context", "*context[\"request\"][]"},
	};
	const struct table *census = python_census(start_service(NULL), "type,root,holder");
	for (size_t i = 0; i < G_N_ELEMENTS(holders); i++)
		assert_held(census, holders[i][0], holders[i][1]);
}

TEST(every_step_of_a_path_has_its_name)
{
	const struct process *target = start_service(NULL);
	assert_contains(python_why(target, "__main__.Awaited"),
			"__main__.tasks[] → _asyncio.Task._coro → coroutine wait(): (awaited) → "
			"coroutine wait_inside(): inner → __main__.Awaited\n");
	assert_contains(python_why(target, "__main__.Caught"),
			"__main__.App.errors[] → ValueError.__traceback__ → traceback.tb_next "
			"(repeated) → traceback.tb_frame → frame");
	assert_contains(python_why(target, "__main__.Chain"),
			"__main__.App.first → __main__.Chain.next (repeated) → __main__.Chain\n");
}

TEST(dead_slots_hold_nothing_and_little_is_untyped)
{
	const struct table *census = python_census(start_service(NULL), "type");
	/* A stale word on the C stack may reach one or two. */
	assert_in_range(table_value(census, "__main__.Left", "unreachable_count"), 297, 300);
	uint64_t untyped = 0;
	for (size_t i = 0; i < census->rows->len; i++) {
		const char *key = table_cell(census, i, "key");
		if (g_str_has_prefix(key, "untyped"))
			untyped += table_number(census, i, "total");
		else if (g_str_has_prefix(key, "__main__.") && !strstr(key, "Left"))
			assert_int_equal(table_number(census, i, "unreachable_count"), 0);
	}
	assert_true(untyped < table_sum(census, "total") / 50);
	assert_true(table_sum(census, "unreachable_total") < table_sum(census, "total") / 200);

	g_autofree char *shortened = g_strnfill(512 - strlen("Long"), 'x');
	assert_int_equal(
		table_value(census, testing_format("__main__.Long%s…", shortened), "count"), 1);
}

/* The key for what is at the line of the service that has that text. */
static const char *key_at(const char *what, const char *text)
{
	const char *path = testing_source("tests/targets/service.py");
	const char *source = testing_read_file(path);
	assert_contains(source, text);
	int line = 1;
	for (const char *at = strstr(source, text); at > source; at--)
		line += *at == '\n';
	/* From 3.9 on, the interpreter makes the script's path absolute, and no simpler. */
	g_autofree char *folder = g_get_current_dir();
	return testing_format("%s at %s%s%s:%d", what, path[0] == '/' ? "" : folder,
			      path[0] == '/' ? "" : "/", path, line);
}

TEST(by_source_gives_the_line_that_each_waits_at)
{
	static const char *const places[][2] = {
		{"_asyncio.Task in wait", "# the outer await"},
		{"coroutine in wait", "# the outer await"},
		{"coroutine in wait_inside", "# the inner await"},
		{"generator in produce", "# the yield"},
		{"traceback in fail", "# the raise"},
		{"frame in fail", "# the raise"},
	};
	const struct table *census = python_census(start_service(NULL), "source");
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		assert_int_equal(table_value(census, key_at(places[i][0], places[i][1]), "count"),
				 COUNT);
	assert_int_equal(table_value(census, key_at("function in fail", "def fail"), "count"), 1);
}

TEST(numpys_data_is_held_by_its_array_and_its_objects_are_followed)
{
	const struct process *target = start_with_numpy_and_greenlet();
	assert_contains(
		python_why(target, "__main__.ObjectArray"),
		"(100%) in 500 objects\n    __main__.app → __main__.App.state[\"objects\"][][] → __main__.ObjectArray\n");
	assert_true(table_value(python_census(target, "type"), "numpy.ndarray buffer", "total") >=
		    COUNT * 1000 * sizeof(double));
	/* The service keeps only views of those. */
	assert_contains(python_why(target, "numpy.ndarray buffer"),
			"__main__.App.state[\"arrays\"][] → numpy.ndarray.base");
}

TEST(a_greenlet_holds_its_locals_and_its_frames_are_explained)
{
	const struct process *target = start_with_numpy_and_greenlet();
	assert_held(python_census(target, "type,root,holder"), "Greenlet",
		    "__main__.greenlets | greenlet.greenlet pause(): deep");
	assert_int_equal(table_value(python_census(target, "source"),
				     key_at("greenlet.greenlet in work", "# the greenlet's call"),
				     "count"),
			 COUNT);
	process_expect(
		heapcensus("attach", target->pid_text, PATIENTLY, "-n", "1", "-o", run_folder()),
		0);
	/* Each has touched a page or more. */
	assert_true(table_number(run_folder_table("samples.csv"), 0, "unexplained") <
		    COUNT * 4096 / 4);
}

TEST(text_that_was_made_at_run_time_is_in_no_path)
{
	g_autofree char *random = g_strdup_printf("%08xzq", g_random_int());
	const struct process *target = start_service(ARGS(testing_format("SECRET=%s", random)));
	const char *secret = g_strreverse(random);
	const struct process *why = process_expect(
		heapcensus("why", target->pid_text, "__main__.Unnamed", "--top", "0", PATIENTLY),
		0);
	assert_null(strstr(why->out->str, secret));
	assert_contains(why->out->str, "types.SimpleNamespace.…[]");
	assert_contains(why->out->str, "__main__.Hidden.…[]");
	assert_contains(why->out->str, "__main__.App.…[]");
	assert_contains(why->out->str, "__main__.…[]");
	assert_contains(why->out->str, "[…][…][…] → __main__.Unnamed");

	process_expect(heapcensus("attach", target->pid_text, PATIENTLY, "-n", "1", "--by",
				  "root,holder,source", "-o", run_folder()),
		       0);
	/* Status 1 is for no match. */
	process_expect(process_start(ARGS("grep", "-r", secret, run_folder()), NULL), 1);
}
