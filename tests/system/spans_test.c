/* Spans from real programs to spans.csv, trace files and the export; the daemon's own phases. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/run_folder.h"

#define SPANNER testing_built("tests/targets/spanner")
#define QUERY "=query, \"<b>\""
#define RUN(...)                                                                                   \
	process_expect(                                                                            \
		heapcensus("run", PATIENTLY, "-i", "off", "-o", run_folder(), "--", __VA_ARGS__),  \
		0)
#define TRACE(...) process_finish(process_start(ARGS(__VA_ARGS__), tracing()))

static const char *const *tracing(void)
{
	static const char *environment[2];
	environment[0] = testing_format("HEAPCENSUS_TRACE=%s", testing_scratch("."));
	return environment;
}

static const char *trace_of(const struct process *process)
{
	return testing_scratch(testing_format("spanner-%d.trace", process->pid));
}

/* In the sample with that label, on all threads. */
static uint64_t calls_in(const char *label, const char *name)
{
	const struct table *samples = run_folder_table("samples.csv");
	const struct table *spans = run_folder_table("spans.csv");
	uint64_t sample = table_number(samples, table_find(samples, "label", label), "sample"),
		 sum = 0;
	for (size_t row = 0; row < spans->rows->len; row++)
		if (table_number(spans, row, "sample") == sample &&
		    strcmp(table_cell(spans, row, "name"), name) == 0)
			sum += table_number(spans, row, "count");
	return sum;
}

static void free_json(void *value)
{
	json_decref(value);
}

static json_t *events_of(struct process *export)
{
	json_t *trace = json_loads(process_expect(export, 0)->out->str, 0, NULL);
	assert_non_null(trace);
	return json_object_get(testing_defer(free_json, trace), "traceEvents");
}

static json_t *export_events(const char *path)
{
	return events_of(heapcensus("export", path, "--format", "trace"));
}

static const char *text_of(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static json_t *select_events(json_t *events, const char *phase, const char *name)
{
	json_t *found = testing_defer(free_json, json_array());
	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);
		if (g_str_equal(text_of(event, "ph"), phase) &&
		    g_str_equal(text_of(event, "name"), name))
			json_array_append(found, event);
	}
	return found;
}

static size_t count_events(json_t *events, const char *phase, const char *name)
{
	return json_array_size(select_events(events, phase, name));
}

static double time_of(json_t *events, const char *phase, const char *name, const char *field)
{
	json_t *event = json_array_get(select_events(events, phase, name), 0);
	assert_non_null(event);
	return json_number_value(json_object_get(event, field));
}

TEST(each_row_covers_the_time_since_the_last_sample_up_to_the_exit)
{
	RUN(SPANNER, "30000", "census", "5", "threads", "query", "mark", "task");
	assert_int_equal(calls_in("now", "step"), 30000);
	assert_int_equal(calls_in("exit", "step"), 105);
	assert_int_equal(calls_in("exit", "job"), 1);

	const struct table *spans = run_folder_table("spans.csv");
	size_t row = table_find(spans, "name", "'" QUERY);
	double ms = g_ascii_strtod(table_cell(spans, row, "total_ms"), NULL);
	assert_true(ms >= 19.9);
	assert_int_equal(table_number(spans, row, "amount"), 500);
	assert_float_equal(g_ascii_strtod(table_cell(spans, row, "per_second"), NULL), 500e3 / ms,
			   1);

	json_t *events = export_events(run_folder());
	assert_int_equal(count_events(events, "b", "job"), 1);
	assert_int_equal(count_events(events, "e", "job"), 1);
	assert_true(count_events(events, "C", "heap") >= 2);
	/* The sample, the span and the mark are timed apart, and must come out in order. */
	double begin = time_of(events, "X", QUERY, "ts"), slack = 2000;
	assert_true(time_of(events, "i", "now", "ts") <= begin + slack);
	assert_true(begin + time_of(events, "X", QUERY, "dur") <=
		    time_of(events, "i", "here", "ts") + slack);
}

TEST(spans_are_off_until_a_daemon_attaches)
{
	const char *const *environment =
		ARGS(testing_format("HEAPCENSUS_SOCKET=%s", testing_scratch("socket")));
	struct process *target =
		process_start_target("spanner", ARGS("9", "wait", "4"), environment);
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", target->pid_text, PATIENTLY, "-i", "1h", "-o", run_folder()));
	process_await_error(daemon, "recording in");
	process_expect(process_finish(target), 0);
	process_expect(process_finish(daemon), 0);
	assert_int_equal(table_sum(run_folder_table("spans.csv"), "count"), 4);
}

TEST(a_daemon_that_reads_nothing_holds_up_no_exit_and_still_gets_the_totals)
{
	const char *const *environment =
		ARGS(testing_format("HEAPCENSUS_SOCKET=%s", testing_scratch("socket")));
	struct process *target =
		process_start_target("spanner", ARGS("wait", "20000", "flush", "5"), environment);
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", target->pid_text, PATIENTLY, "-i", "1h", "-o", run_folder()));
	process_await_error(daemon, "recording in");
	process_signal(daemon, SIGSTOP);
	process_expect(process_finish(target), 0);
	process_signal(daemon, SIGCONT);
	process_expect(process_finish(daemon), 0);
	assert_int_equal(table_sum(run_folder_table("spans.csv"), "count"), 20005);
	assert_string_equal(run_folder_fact("ended.cause"), "\"target_exited\"");
}

TEST(a_scope_with_a_census_shows_what_it_left_behind)
{
	RUN(SPANNER, "load");
	struct process *diff =
		heapcensus("diff", testing_format("%s@before load", run_folder()),
			   testing_format("%s@after load", run_folder()), "--format=csv");
	const struct table *changes = table_parse(process_expect(diff, 0)->out->str);
	assert_int_equal(table_value(changes, "parcel", "count_change"), 100);
	assert_int_equal(table_sum(changes, "count_change"), 100);
}

TEST(the_buffers_never_show_in_a_census)
{
	RUN(SPANNER, "census", "quiet");
	const struct table *samples = run_folder_table("samples.csv");
	size_t before = table_find(samples, "label", "now"),
	       after = table_find(samples, "label", "exit");
	assert_int_equal(calls_in("exit", "step"), 20000);
	for (const char *const *column = ARGS("objects", "allocated", "unexplained"); *column;
	     column++)
		assert_int_equal(table_number(samples, after, *column),
				 table_number(samples, before, *column));
}

TEST(the_phases_of_every_sample_are_in_the_plan)
{
	RUN(SPANNER, "load");
	const struct table *phases = run_folder_table("phases.csv");
	const struct table *samples = run_folder_table("samples.csv");
	const char *plan = testing_read_file(run_folder_file("plan.json"));
	assert_true(strstr(plan, "\"capture\"") < strstr(plan, "\"census\""));
	uint64_t objects = 0;
	for (size_t row = 0; row < phases->rows->len; row++) {
		const char *phase = table_cell(phases, row, "phase");
		assert_contains(plan, testing_format("\"%s\"", phase));
		assert_true(table_number(phases, row, "activations") > 0);
		objects += g_str_equal(phase, "objects") ? table_number(phases, row, "objects") : 0;
	}
	assert_int_equal(objects, table_sum(samples, "objects"));
	assert_true(table_sum(phases, "bytes") > 0);
}

TEST(a_program_without_a_daemon_writes_a_trace_file)
{
	struct process *program = process_expect(TRACE(SPANNER, "3", "query", "mark"), 0);
	struct process *export = heapcensus("export", trace_of(program), "--format", "trace");
	json_t *events = events_of(export);
	assert_string_equal(export->err->str, "");
	assert_int_equal(count_events(events, "X", "step"), 3);
	assert_int_equal(count_events(events, "i", "here"), 1);
	json_t *notes =
		json_object_get(json_array_get(select_events(events, "X", QUERY), 0), "args");
	assert_string_equal(text_of(notes, "table"), "users");
	assert_string_equal(text_of(notes, "user"), "caf\\xe9");
	assert_int_equal(json_integer_value(json_object_get(notes, "rows")), 500);
	assert_true(g_str_has_prefix(text_of(notes, "stack"), "spanner+0x"));
	assert_contains(text_of(notes, "stack"), " libc.so.6+0x");
}

TEST(a_trace_is_readable_up_to_the_last_flush_after_a_crash)
{
	struct process *program =
		process_expect(TRACE(SPANNER, "open", "6", "flush", "crash"), 128 + SIGKILL);
	struct process *export = heapcensus("export", trace_of(program), "--format", "trace");
	assert_int_equal(count_events(events_of(export), "X", "step"), 6);
	assert_int_equal(count_events(events_of(export), "X", "open"), 1);
	assert_contains(export->err->str, "unfinished");
}

TEST(a_forked_child_repeats_nothing_of_its_parents)
{
	struct process *program = process_expect(TRACE(SPANNER, "3", "fork"), 0);
	assert_int_equal(count_events(export_events(trace_of(program)), "X", "step"), 3);
	remove(trace_of(program));
	g_autoptr(GDir) folder = g_dir_open(testing_scratch("."), 0, NULL);
	const char *name;
	while ((name = g_dir_read_name(folder)) && !g_str_has_suffix(name, ".trace"))
		;
	assert_non_null(name);
	json_t *events = export_events(testing_scratch(name));
	assert_int_equal(count_events(events, "X", "step"), 7);
	/* It called exit() inside this one. */
	assert_int_equal(count_events(events, "X", "fork"), 1);
}

TEST(the_environment_switches_categories)
{
	struct process *program =
		process_expect(TRACE("env", "HEAPCENSUS_SPANS=-work", SPANNER, "3", "query"), 0);
	json_t *events = export_events(trace_of(program));
	assert_int_equal(count_events(events, "X", "step"), 0);
	assert_int_equal(count_events(events, "X", QUERY), 1);
}

TEST(what_is_no_trace_is_refused)
{
	assert_refused(heapcensus("export", SPANNER, "--format", "trace"), 1,
		       "is not a trace file");
	assert_refused(heapcensus("export", testing_scratch("none"), "--format", "trace"), 1,
		       "No such file");
}

static void check_header(const char *compiler, const char *language, const char *standard)
{
	testing_need_program(compiler);
	const char *libraries = testing_built(".libs"), *program = testing_scratch("spanner");
#define COMPILE(...)                                                                               \
	process_expect(process_finish(process_start(                                               \
			       ARGS(compiler, "-x", language, standard, "-D_DEFAULT_SOURCE=1",     \
				    "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", "-I", \
				    testing_source("stub"),                                        \
				    testing_source("tests/targets/spanner.c"), __VA_ARGS__),       \
			       NULL)),                                                             \
		       0)
	COMPILE("-DHEAPCENSUS_NO_SPANS", "-fsyntax-only");
	COMPILE("-o", program, "-pthread", "-L", libraries, "-lheapcensus",
		testing_format("-Wl,-rpath,%s", libraries));
	json_t *events = export_events(trace_of(process_expect(TRACE(program, "throw", "2"), 0)));
	assert_int_equal(count_events(events, "X", "thrown"), strcmp(language, "c++") == 0);
	assert_int_equal(count_events(events, "X", "step"), 2);
}

TEST(the_header_is_clean_c_and_cxx_for_gcc)
{
	check_header("gcc", "c", "-std=c11");
	check_header("g++", "c++", "-std=c++17");
}

TEST(the_header_is_clean_c_and_cxx_for_clang)
{
	check_header("clang", "c", "-std=c11");
	check_header("clang++", "c++", "-std=c++17");
}
