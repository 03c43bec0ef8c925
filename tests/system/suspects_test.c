/* Planted leaks come out on top of a run's suspects, with what holds them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/run_folder.h"

#define ROUNDS "12"

static struct process *start_run(const char *const *command)
{
	struct process *daemon = process_start_heapcensus(ARGS("run", "-i", "off", "--max-pause",
							       "10", "-o", run_folder(), "--",
							       command[0], command[1], command[2]));
	process_await_line(daemon, "ready");
	return daemon;
}

static struct process *start_leaks(const char *kind)
{
	return start_run(ARGS(testing_built("tests/targets/leaks"), kind, ROUNDS));
}

static json_t *load(const char *name)
{
	json_t *file = json_load_file(run_folder_file(name), 0, NULL);
	assert_non_null(file);
	return testing_defer((GDestroyNotify)json_delete, file);
}

static const char *text_of(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name)) ?: "";
}

/* Ends the run, and returns the top suspect's holder. */
static const char *expect_top_suspect(struct process *daemon, int status, const char *key)
{
	process_expect(process_finish(daemon), status);
	const json_t *top = json_array_get(json_object_get(load("run.json"), "suspects"), 0);
	assert_string_equal(text_of(top, "key"), key);
	assert_true(json_integer_value(json_object_get(top, "bytes_per_hour")) > 0);
	assert_contains(daemon->err->str, testing_format("\n  %s: +", key));
	assert_contains(daemon->err->str, text_of(top, "holder"));
	return text_of(top, "holder");
}

TEST(a_growing_cache_is_blamed_and_not_the_larger_list_of_its_type)
{
	assert_string_equal(expect_top_suspect(start_leaks("cache"), 0, "session"),
			    "server.sessions[] → session.next (repeated) → session");
}

TEST(lost_blocks_are_blamed_with_their_head)
{
	assert_string_equal(expect_top_suspect(start_leaks("lost"), 0, "packet"),
			    "lost packet (guess) → packet.rest (repeated) → packet");
}

TEST(a_shared_ptr_cycle_is_blamed_with_the_fields_that_close_it)
{
	struct process *daemon =
		start_run(ARGS(testing_built("tests/targets/leaky_cycle"), ROUNDS));
	assert_contains(expect_top_suspect(daemon, 0, "std::shared_ptr<shop::Order> block"),
			"lost cycle of std::shared_ptr<shop::Invoice> block.order and "
			"std::shared_ptr<shop::Order> block.invoice");
}

TEST(a_leak_that_a_cursor_takes_now_and_then_is_a_suspect_in_doubt)
{
	struct process *daemon = start_run(ARGS(testing_built("tests/targets/cursor"), ROUNDS));
	process_expect(process_finish(daemon), 0);
	const json_t *top = json_array_get(json_object_get(load("run.json"), "suspects"), 0);
	assert_contains(text_of(top, "key"), "untyped 200 B under cursor+0x");
	assert_int_equal(json_integer_value(json_object_get(top, "count")), 100 * atoi(ROUNDS));
	assert_true(json_is_true(json_object_get(top, "doubtful")));
}

TEST(churn_a_full_cache_and_a_sawtooth_are_no_suspects)
{
	struct process *daemon = process_expect(process_finish(start_leaks("none")), 0);
	assert_string_equal(run_folder_fact("suspects"), "[]");
	assert_contains(daemon->err->str, "No suspects");
	assert_contains(heapcensus("why", run_folder(), "page")->out->str,
			"server.recent[] → page");
}

TEST(the_folder_blames_an_untrimmed_list_after_the_target_was_killed)
{
	static const char path[] = "audit_log → event.next (repeated) → event";
	struct process *daemon = start_leaks("list");
	process_await_error(daemon, "sample " ROUNDS " ");
	int pid = atoi(run_folder_fact("target.pid"));
	assert_true(pid > 0);
	kill(pid, SIGKILL);
	assert_string_equal(expect_top_suspect(daemon, 128 + SIGKILL, "event"), path);

	assert_contains(process_expect(heapcensus("why", run_folder()), 0)->out->str, path);
	const struct table *paths = table_parse(
		process_expect(heapcensus("why", run_folder(), "even", "--format", "csv"), 0)
			->out->str);
	assert_int_equal(paths->rows->len, 1);
	assert_string_equal(table_cell(paths, 0, "path"), path);
	const json_t *holders = load("holders.json");
	/* The first sample is before main(), and each round is 300 requests. */
	assert_int_equal(table_number(paths, 0, "count"),
			 300 * (json_integer_value(json_object_get(holders, "sample")) - 1));
	assert_string_equal(text_of(json_object_get(holders, "tree"), "name"), "all");

	assert_refused(heapcensus("why", run_folder(), "evnet"), 1, "try \"event\"");
	assert_refused(heapcensus("why", run_folder(), "event", "--by", "size"), 2, "drop --by");
	testing_write_file(run_folder_file("holders.json"), "{\"keys\": [");
	assert_refused(heapcensus("why", run_folder(), "event"), 1, "holders.json is damaged");
}

TEST(the_keys_of_one_leak_are_one_suspect)
{
	struct process *daemon = process_expect(process_finish(start_leaks("cache")), 0);
	const json_t *suspects = json_object_get(load("run.json"), "suspects");
	assert_int_equal(json_array_size(suspects), 2);
	for (size_t i = 0; i < 2; i++)
		assert_int_equal(
			json_integer_value(json_object_get(json_array_get(suspects, i), "leak")),
			1);
	assert_contains(daemon->err->str, "2 keys have grown steadily, in 1 leak");
}

TEST(paths_outlive_a_heap_that_is_emptied_and_explain_a_failed_gate)
{
	static const char script[] = "import ctypes\n"
				     "census = ctypes.CDLL(None).heapcensus_census\n"
				     "class Reply: pass\n"
				     "spare = bytearray(4 << 20)\n"
				     "kept = [Reply()]\n"
				     "census(b'warm')\n"
				     "del spare\n"
				     "kept.extend(Reply() for _ in range(9999))\n"
				     "census(b'done')\n"
				     "kept.extend(Reply() for _ in range(190000))\n"
				     "census(None)\n"
				     "del kept\n";
	testing_need_program("/usr/bin/python3");
	process_expect(heapcensus("run", "-i", "off", PATIENTLY, "-o", run_folder(), "--",
				  "/usr/bin/python3", "-c", script),
		       0);
	static const struct {
		const char *which;
		uint64_t count;
	} samples[] = {{"@warm", 1}, {"@done", 10000}, {"@peak", 200000}, {"", 200000}};
	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		const char *sample = testing_format("%s%s", run_folder(), samples[i].which);
		struct process *why = heapcensus("why", sample, "__main__.Reply", "--format=csv");
		if (samples[i].count == 1) {
			assert_refused(why, 1, "only for its suspects and its largest keys");
			continue;
		}
		const struct table *paths = table_parse(process_expect(why, 0)->out->str);
		assert_int_equal(table_number(paths, 0, "count"), samples[i].count);
		assert_contains(table_cell(paths, 0, "path"), "__main__.kept");
	}
	const char *warm = testing_format("%s@warm", run_folder()),
		   *done = testing_format("%s@done", run_folder());
	process_expect(heapcensus("diff", warm, done, "--fail-above", "64K"), 0);
	assert_contains(process_expect(heapcensus("diff", warm, done, "--fail-above-key", "64K"), 3)
				->err->str,
			"    __main__.kept");
	assert_contains(
		process_expect(heapcensus("diff", warm, testing_format("%s@peak", run_folder())), 0)
			->out->str,
		"+199,999");
}
