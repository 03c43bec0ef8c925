/* Snapshots and core files as sources. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/fixture.h"
#include "tests/support/reach.h"

#define SNAPSHOT testing_scratch("saved")

static struct process *start_copy_of_grower(void)
{
	reach_shell("mkdir \"$2\"; cp \"$1\" \"$2\"",
		    ARGS(testing_built("tests/targets/grower"), testing_scratch("bin")));
	struct process *target =
		process_start(ARGS(testing_scratch("bin/grower"), "grow 1000"), NULL);
	process_await_line(target, "ready");
	return target;
}

static const char *dump_core(const struct process *target)
{
	testing_need_program("gcore");
	process_expect(
		process_start(ARGS("gcore", "-o", testing_scratch("core"), target->pid_text), NULL),
		0);
	return testing_scratch(testing_format("core.%d", target->pid));
}

static GByteArray *read_bytes(const char *path)
{
	char *bytes;
	size_t size;
	assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return testing_defer((GDestroyNotify)g_byte_array_unref,
			     g_byte_array_new_take((uint8_t *)bytes, size));
}

static void assert_file_refused(const void *bytes, size_t size, const char *text)
{
	const char *path = testing_scratch("spoilt");
	assert_true(
		g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	assert_refused(heapcensus("census", path), 1, text);
	unlink(path);
}

TEST(a_snapshot_and_a_core_give_the_census_of_the_process)
{
	/* One arena, or gdb writes out 64 MiB of zeros for each. */
	struct process *target =
		process_start_target("known_heap", NULL, ARGS("MALLOC_ARENA_MAX=2"));
	const char *by_type = reach_census(target->pid_text);
	const char *by_type2 = reach_census(target->pid_text, "--by", "type2");
	process_expect(heapcensus("snapshot", target->pid_text, "-o", SNAPSHOT), 0);
	const char *files[] = {SNAPSHOT, dump_core(target)};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		assert_string_equal(reach_census(files[i]), by_type);
		assert_string_equal(reach_census(files[i], "--by", "type2"), by_type2);
	}
	struct process *diff =
		process_expect(heapcensus("diff", files[0], files[1], "--format", "csv"), 0);
	assert_int_equal(table_parse(diff->out->str)->rows->len, 0);
}

TEST(the_kernels_core_gives_the_census_of_the_process)
{
	if (!g_str_has_prefix(testing_read_file("/proc/sys/kernel/core_pattern"), "core") ||
	    g_str_has_prefix(reach_shell("ulimit -Hc", ARGS(NULL)), "0"))
		testing_skip("this kernel writes no core file into the process's folder");
	const char *folder = testing_scratch(".");
	struct process *target = process_start(
		ARGS("sh", "-c", "cd \"$1\" && ulimit -c $(ulimit -Hc) && exec \"$2\"", "sh",
		     folder, testing_built("tests/targets/known_heap")),
		NULL);
	process_await_line(target, "ready");
	const char *live = reach_census(target->pid_text);
	process_signal(target, SIGABRT);
	process_expect(target, 128 + SIGABRT);
	assert_string_equal(reach_census(reach_shell("printf %s \"$1\"/core*", ARGS(folder))),
			    live);
}

TEST(a_snapshot_is_private_and_needs_none_of_the_targets_files)
{
	struct process *target = start_copy_of_grower();
	process_expect(heapcensus("snapshot", target->pid_text, "-o", SNAPSHOT), 0);
	process_finish(target);
	assert_int_equal(unlink(testing_scratch("bin/grower")), 0);
	assert_int_equal(table_value(table_parse(reach_census(SNAPSHOT)), "parcel", "count"), 1000);
	struct stat status;
	assert_int_equal(stat(SNAPSHOT, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(debug_files_can_be_supplied_later)
{
	const char *program = testing_scratch("grower"), *debug = testing_scratch("later");
	reach_shell("strip -o \"$2\" \"$1\"; objcopy --only-keep-debug \"$1\" \"$3\"",
		    ARGS(testing_built("tests/targets/grower"), program, debug));
	struct process *target = process_start(ARGS(program, "grow 1000"), NULL);
	process_await_line(target, "ready");
	process_expect(heapcensus("snapshot", target->pid_text, "-o", SNAPSHOT), 0);
	assert_int_equal(table_find(table_parse(reach_census(SNAPSHOT)), "key", "parcel"), -1);
	assert_int_equal(table_value(table_parse(reach_census(SNAPSHOT, "--debug-dir", debug)),
				     "parcel", "count"),
			 1000);
}

TEST(a_save_that_is_cut_short_leaves_the_old_file_and_no_other)
{
	struct process *target = process_start_target("grower", NULL, NULL);
	/* The first save fills the cache, so that only the snapshot passes the size limit. */
	process_expect(heapcensus("snapshot", target->pid_text, "-o", SNAPSHOT), 0);
	testing_write_file(SNAPSHOT, "old");
	struct process *saver = process_start(
		ARGS("sh", "-c", "ulimit -c 0; ulimit -f 100; exec \"$@\"", "sh",
		     testing_built("heapcensus"), "snapshot", target->pid_text, "-o", SNAPSHOT),
		NULL);
	assert_int_not_equal(process_finish(saver)->status, 0);
	assert_string_equal(testing_read_file(SNAPSHOT), "old");
	assert_string_equal(reach_shell("ls -A \"$1\"", ARGS(testing_scratch("."))), "saved\n");
}

TEST(a_place_that_cannot_be_written_is_refused_before_any_pause)
{
	struct process *target = process_start_target("grower", NULL, NULL);
	uint64_t wakeups = reach_wakeups(target);
	assert_refused(heapcensus("snapshot", target->pid_text, "-o", testing_scratch("no/where")),
		       1, "cannot write ");
	assert_refused(heapcensus("snapshot", target->pid_text, "-o", testing_scratch(".")), 1,
		       "Is a directory");
	assert_refused(heapcensus("snapshot", target->pid_text), 2, "needs -o");
	assert_int_equal(reach_wakeups(target), wakeups);
	assert_refused(heapcensus("snapshot", target->pid_text, "-o", "/dev/full"), 1, "make room");
}

TEST(a_snapshot_of_the_first_release_still_opens)
{
	const struct table *census = table_parse(reach_census(testing_source(FIXTURE_SNAPSHOT)));
	assert_int_equal(table_value(census, "untyped 184 B", "count"), FIXTURE_LOST);
	assert_int_equal(table_value(census, "untyped 184 B", "unreachable_count"), FIXTURE_LOST);
	census = table_parse(heapcensus("census", testing_source(FIXTURE_SNAPSHOT), "--by", "size",
					"--format", "csv")
				     ->out->str);
	assert_int_equal(table_value(census, "56 B", "count"), FIXTURE_LISTED);
	assert_int_equal(table_value(census, "56 B", "unreachable_count"), 0);
}

TEST(a_snapshot_that_is_cut_or_changed_anywhere_is_refused)
{
	enum {
		VERSION_AT = 28,
		HEADER_SIZE = 32
	};
	GByteArray *file = read_bytes(testing_source(FIXTURE_SNAPSHOT));
	const size_t sizes[] = {10, HEADER_SIZE, file->len / 2, file->len - 4, file->len - 1};
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
		assert_file_refused(file->data, sizes[i], "it is cut short; ");
	const size_t places[] = {HEADER_SIZE, file->len / 3, file->len / 2, file->len - 1};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		file->data[places[i]] ^= 0x10;
		assert_file_refused(file->data, file->len, "cannot read the snapshot");
		file->data[places[i]] ^= 0x10;
	}
	file->data[VERSION_AT] = 2;
	assert_file_refused(file->data, file->len,
			    "has version 2, and this heapcensus reads version 1; ");
}

static struct process *census_within(const char *kib_of_addresses)
{
	return process_finish(
		process_start(ARGS("sh", "-c", "ulimit -v $1; exec \"$2\" census --jobs 2 \"$3\"",
				   "sh", kib_of_addresses, testing_built("heapcensus"),
				   testing_source(FIXTURE_SNAPSHOT)),
			      NULL));
}

TEST(a_limit_on_addresses_is_kept_to_or_named_as_the_cause)
{
	process_expect(census_within("3000000"), 0);
	struct process *cramped = census_within("400000");
	assert_refused(cramped, 1, "ulimit -v");
	assert_null(strstr(cramped->err->str, "save it again"));
}

TEST(other_files_are_told_apart)
{
	assert_file_refused("", 0, "is empty; ");
	assert_file_refused("key,total\n", 10, "neither a snapshot nor a core file; ");
	assert_file_refused("\x04\x22\x4d\x18", 4, "coredumpctl dump");
	assert_file_refused("\x28\xb5\x2f\xfd", 4, "it is cut short; ");
	assert_refused(heapcensus("census", testing_built("tests/targets/grower")), 1,
		       "is a program");
}

TEST(a_core_names_the_program_that_it_needs)
{
	const char *core = dump_core(start_copy_of_grower()),
		   *program = testing_scratch("bin/grower");
	reach_shell("mv \"$1\" \"$2\"", ARGS(testing_scratch("bin"), testing_scratch("moved")));
	struct process *missing = heapcensus("census", core);
	assert_refused(missing, 1, testing_format("needs %s with build-id ", program));
	assert_contains(missing->err->str, "which is not there; ");

	reach_shell("mkdir \"$1\"; cp \"$2\" \"$3\"",
		    ARGS(testing_scratch("bin"), testing_built("tests/targets/guarded"), program));
	assert_refused(heapcensus("census", core), 1, "the file there is another build; ");
	const char *census = reach_census(core, "--debug-dir", testing_scratch("moved"));
	assert_int_equal(table_value(table_parse(census), "parcel", "count"), 1000);

	GByteArray *file = read_bytes(core);
	const size_t sizes[] = {20, 100, file->len / 2};
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
		assert_file_refused(file->data, sizes[i], "it is cut short");
}

TEST(a_run_saves_one_snapshot_when_rss_first_passes_the_size)
{
	struct process *run = process_start_heapcensus(
		ARGS("run", "-i", "off", "--snapshot-above", "20M", "-o", testing_scratch("run"),
		     "--", testing_built("tests/targets/grower"), "grow 1000", "census small",
		     "grow 399000", "census large", "grow 5"));
	process_expect(run, 0);
	assert_string_equal(reach_shell("ls \"$1\"", ARGS(testing_scratch("."))),
			    "run\nrun.snapshot\n");
	assert_int_equal(table_value(table_parse(reach_census(testing_scratch("run.snapshot"))),
				     "parcel", "count"),
			 400000);
	assert_refused(heapcensus("run", "--snapshot-above", "120%", "--", "true"), 125,
		       "such as 80%");
}
